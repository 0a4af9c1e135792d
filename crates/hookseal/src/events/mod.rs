//! Built-in event types.

pub mod autosignly;
mod autosignly_wire;
pub mod onesign;

use std::fmt;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{DecodeError, json};

/// A piece of an event, kept as JSON text until you decode it.
#[derive(Clone, PartialEq, Eq)]
pub struct RawJson(Box<str>);

impl RawJson {
    /// The JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Decodes it as a type of yours, or as a [`serde_json::Value`].
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, DecodeError> {
        json::decode_str(&self.0)
    }

    fn of<'de>(held: Option<impl Held<'de>>) -> Self {
        Self(held.map_or_else(|| "null".into(), Held::into_text))
    }
}

impl fmt::Debug for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A value that is set aside while the rest of an event is read.
///
/// An endpoint borrows it from the body as a `RawValue`. That fails under serde's `flatten` and
/// `untagged`, so the public `Deserialize` implementations hold a `Value` instead.
trait Held<'de>: Deserialize<'de> + Deserializer<'de> {
    fn into_text(self) -> Box<str>;
}

impl<'de> Held<'de> for &'de RawValue {
    fn into_text(self) -> Box<str> {
        self.get().into()
    }
}

impl Held<'_> for Value {
    fn into_text(self) -> Box<str> {
        self.to_string().into()
    }
}
