//! Collects everything that hookseal lets out, and searches it.

use std::collections::{BTreeSet, HashSet};
use std::error::Error;
use std::fmt::Debug;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;

/// This much of a secret, in any writing, is a leak. It is too long to occur by chance.
const PIECE: usize = 16;

static OUTPUT: Mutex<BTreeSet<Vec<u8>>> = Mutex::new(BTreeSet::new());

pub fn record(output: impl AsRef<[u8]>) {
    OUTPUT.lock().unwrap().insert(output.as_ref().to_vec());
}

pub fn show(value: &dyn Debug) {
    record(format!("{value:?}"));
}

/// Records both forms of an error and of each of its sources.
pub fn show_error(error: &dyn Error) {
    for error in std::iter::successors(Some(error), |error| (*error).source()) {
        record(format!("{error} {error:?}"));
    }
}

/// Records every field at every level as it is given, where a formatter might escape it.
struct Logs;

impl Visit for Logs {
    fn record_str(&mut self, _: &Field, value: &str) {
        record(format!("log: {value}"));
    }

    fn record_debug(&mut self, _: &Field, value: &dyn Debug) {
        record(format!("log: {value:?}"));
    }
}

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Logs {
    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        span.record(&mut Self);
    }

    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        event.record(&mut Self);
    }
}

/// What was recorded and logged, on any thread, since this was started. One exists at a time.
pub struct Transcript {
    _turn: MutexGuard<'static, ()>,
}

impl Transcript {
    pub fn start() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        static SUBSCRIBE: Once = Once::new();
        SUBSCRIBE.call_once(|| tracing_subscriber::registry().with(Logs).init());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        OUTPUT.lock().unwrap().clear();
        Self { _turn: turn }
    }

    fn find(&self, matches: impl Fn(&[u8]) -> bool) -> Vec<String> {
        let output = OUTPUT.lock().unwrap();
        output
            .iter()
            .filter(|it| matches(it))
            .map(|it| String::from_utf8_lossy(it).into())
            .collect()
    }

    /// The log fields that hold `text`.
    pub fn logged(&self, text: &str) -> Vec<String> {
        self.find(|it| it.starts_with(b"log: ") && String::from_utf8_lossy(it).contains(text))
    }

    /// The outputs that hold a piece of any of `secrets`.
    pub fn leaks(&self, secrets: &[Vec<u8>]) -> Vec<String> {
        let writings: Vec<_> = secrets.iter().flat_map(|it| writings(it)).collect();
        let pieces: HashSet<_> = writings.iter().flat_map(|it| it.windows(PIECE)).collect();
        self.find(|it| it.to_ascii_lowercase().windows(PIECE).any(|it| pieces.contains(it)))
    }
}

/// Some bytes as they are, in hexadecimal, as `Debug` lists them, and in base64 at each alignment.
fn writings(bytes: &[u8]) -> Vec<Vec<u8>> {
    let mut texts =
        vec![const_hex::encode(bytes), format!("{bytes:?}"), bytes.escape_ascii().to_string()];
    for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        texts.extend((0..3).map(|skip| engine.encode(&bytes[skip..])));
    }
    texts.iter().map(String::as_bytes).chain([bytes]).map(<[u8]>::to_ascii_lowercase).collect()
}
