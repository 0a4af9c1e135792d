//! The least that verifying can cost.

use std::hint::black_box;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::race::Contender;
use crate::sample::{SECRET, Sample};

/// One HMAC from a keyed state and one comparison. The headers are read before the clock starts.
pub fn standard_webhooks(sample: &Sample) -> Result<Contender<'_>> {
    let header = |name: &str| anyhow::Ok(sample.headers().get(name).context("unsigned")?.to_str()?);
    let prefix = format!("{}.{}.", header("webhook-id")?, header("webhook-timestamp")?);
    let (_, tag) = header("webhook-signature")?.rsplit_once(',').context("no signature")?;
    let tag = BASE64_STANDARD.decode(tag)?;
    let key = BASE64_STANDARD.decode(SECRET.trim_start_matches("whsec_"))?;
    let keyed = Hmac::<Sha256>::new_from_slice(&key)?;
    Ok(Contender::call("floor", move || {
        let mut mac = keyed.clone();
        mac.update(black_box(prefix.as_bytes()));
        mac.update(black_box(sample.body()));
        mac.verify_slice(&tag).is_ok()
    }))
}
