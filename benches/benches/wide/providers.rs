//! `verify` on 1 KiB for every preset, beside its algorithm run once over the body.

use std::hint::black_box;

use anyhow::Result;
use ed25519_dalek::Signer as _;
use hmac::{Hmac, KeyInit, Mac};
use hookseal::{Bytes, Endpoint, Scheme, Signer, providers};
use hookseal_benches::events;
use hookseal_benches::race::Contender;
use hookseal_benches::sample::{self, KIB};
use p256::ecdsa;
use p256::ecdsa::signature::Verifier as _;
use serde_json::Value;

use crate::{beside, floor_table};

const URL: &str = "https://app.example.com/hook";
const KEY: [u8; 32] = [7; 32];

pub(crate) fn run(name: &str) -> Result<()> {
    floor_table(name);
    for &scheme in providers::ALL {
        let secret = Signer::secret_from(&scheme, &KEY);
        let signer = Signer::new(scheme, &secret)?.event_type(events::COMPLETED);
        let mut builder = Endpoint::builder(scheme).secret(signer.public_key().unwrap_or(secret));
        if ["hubspot", "square", "twilio"].contains(&scheme.name()) {
            builder = builder.public_url(URL);
        }
        let endpoint = builder.build()?;
        let sample = sample::signed(&signer, URL, body(&scheme, &signer)?)?;
        let verify = || endpoint.verify(black_box(&sample), sample.body()).is_ok();
        beside(
            scheme.name(),
            Contender::call("hookseal", verify),
            [floor(&scheme, sample.body())?],
        );
    }
    Ok(())
}

/// The fields that the provider keeps in the body, and data that fills it to about 1 KiB.
fn body(scheme: &Scheme, signer: &Signer) -> Result<Bytes> {
    if scheme.name() == "twilio" {
        let fields = (0..32).map(|n| format!("Field{:02}=%2B15550100+some+text{n:02}", n * 7 % 32));
        return Ok(Vec::from_iter(fields).join("&").into());
    }
    let mut body: Value = serde_json::from_str(&signer.sample())?;
    let room = KIB - body.to_string().len() - r#","object":"#.len();
    body["object"] = serde_json::from_slice(&events::onesign(room))?;
    Ok(body.to_string().into())
}

fn floor<'a>(scheme: &Scheme, body: &'a [u8]) -> Result<Contender<'a>> {
    Ok(match scheme.name() {
        "discord" | "telnyx" => {
            let key = ed25519_dalek::SigningKey::from_bytes(&KEY);
            let (signature, key) = (key.sign(body), key.verifying_key());
            Contender::call("floor", move || key.verify(black_box(body), &signature).is_ok())
        }
        "sendgrid" => {
            let key = ecdsa::SigningKey::from_slice(&KEY)?;
            let (signature, key): (ecdsa::Signature, _) = (key.sign(body), *key.verifying_key());
            Contender::call("floor", move || key.verify(black_box(body), &signature).is_ok())
        }
        // A token covers no body. Hashing it is how its length is kept from showing in the time.
        "gitlab-plain-token" => mac::<Hmac<sha2::Sha256>>(&KEY)?,
        "paystack" => mac::<Hmac<sha2::Sha512>>(body)?,
        "twilio" | "vercel" => mac::<Hmac<sha1::Sha1>>(body)?,
        _ => mac::<Hmac<sha2::Sha256>>(body)?,
    })
}

/// One HMAC of `message` from a keyed state, and one comparison.
pub(crate) fn mac<M: Mac + KeyInit + Clone + 'static>(message: &[u8]) -> Result<Contender<'_>> {
    let keyed = M::new_from_slice(&KEY)?;
    let tag = keyed.clone().chain_update(message).finalize().into_bytes();
    Ok(Contender::call("floor", move || {
        keyed.clone().chain_update(black_box(message)).verify(&tag).is_ok()
    }))
}
