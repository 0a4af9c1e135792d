//! Headers and bytes in, a verdict out.

use std::hint::black_box;

use anyhow::Result;
use hookseal::onesign;
use hookseal_benches::process::figure_from;
use hookseal_benches::race::{Contender, Times, race};
use hookseal_benches::report::{Filter, at_least, at_most, detail, details};
use hookseal_benches::sample::{self, KIB, MIB, OTHER_SECRET, PATH, SECRET, Sample};
use hookseal_benches::{events, floor};
use webhook_verify::{Provider, VerifyOptions};

use crate::BUDGET;

pub(crate) fn run(filter: &Filter) -> Result<()> {
    if filter.wants("verify-256") {
        let times = measure(&sample::onesign(256)?)?;
        at_least("verify-256/webhook-verify", lead(&times, "webhook-verify"), 2.0);
        let allocations = figure_from(env!("CARGO_BIN_EXE_count-allocations"), &["verify"])?;
        at_most("verify-256/allocations", allocations, 0.0);
        details(&times);
        detail("allocations in hookseal", &allocations.to_string());
    }
    if filter.wants("verify-1k") {
        let times = measure(&sample::onesign(KIB)?)?;
        at_most("verify-1k/floor", 1.0 / lead(&times, "floor"), 1.15);
        at_least("verify-1k/standardwebhooks", lead(&times, "standardwebhooks"), 4.0);
        details(&times);
    }
    for (name, size) in [("verify-16k", 16 * KIB), ("verify-1m", MIB)] {
        if filter.wants(name) {
            let times = measure(&sample::onesign(size)?)?;
            at_most(name, 1.0 / lead(&times, "floor"), 1.05);
            details(&times);
        }
    }
    if filter.wants("rotation") {
        let signer = sample::signer(OTHER_SECRET)?.and_secret(SECRET)?;
        let times = measure(&sample::signed(&signer, PATH, events::onesign(KIB))?)?;
        at_least("rotation", lead(&times, "webhook-verify"), 2.0);
        details(&times);
    }
    Ok(())
}

fn lead(times: &Times, other: &str) -> f64 {
    times.of(other) / times.of("hookseal")
}

/// Every library is set up once, gets an `http::HeaderMap`, and reads the real clock.
fn measure(sample: &Sample) -> Result<Times> {
    let endpoint = onesign::endpoint(SECRET)?;
    let secret = webhook_verify::Secret::new(SECRET);
    let standard = standardwebhooks::Webhook::new(SECRET)?;
    let (headers, body) = (|| black_box(sample.headers()), || black_box(&sample.body()[..]));
    let contenders = vec![
        Contender::call("hookseal", || endpoint.verify(headers(), body()).is_ok()),
        floor::standard_webhooks(sample)?,
        floor::with_reading(sample)?,
        Contender::call("webhook-verify", || {
            let (provider, options) = (Provider::StandardWebhooks, VerifyOptions::default());
            webhook_verify::verify(provider, headers(), body(), &secret, options).is_ok()
        }),
        Contender::call("standardwebhooks", || standard.verify(body(), headers()).is_ok()),
    ];
    Ok(race(BUDGET, contenders))
}
