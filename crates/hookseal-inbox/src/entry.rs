//! Turns a delivery into a row, and a row back into the parts of a delivery.

use std::sync::Arc;

use hookseal::{Bytes, Delivery};
use sha2::{Digest, Sha256};

use crate::{Error, db::Row};

/// What makes two deliveries the same event.
pub(crate) type Key = [u8; 32];

/// Hashes each part behind its length, so that no two different triples give the same bytes.
pub(crate) fn key(queue: &str, tenant: Option<&str>, id: &str) -> Key {
    let mut hash = Sha256::new();
    for part in [Some(queue), tenant, Some(id)] {
        hash.update(part.map_or(u64::MAX, |part| part.len() as u64).to_be_bytes());
        hash.update(part.unwrap_or_default());
    }
    hash.finalize().into()
}

/// A row about to be inserted: a job if it has a body, a bare claim if it has a lease.
pub(crate) struct Entry {
    pub(crate) key: Key,
    pub(crate) queue: Arc<str>,
    pub(crate) lease: Option<i64>,
    pub(crate) event_id: Option<String>,
    pub(crate) event_type: Option<String>,
    pub(crate) tenant: Option<Vec<u8>>,
    pub(crate) headers: Option<String>,
    pub(crate) body: Option<Bytes>,
}

impl Entry {
    pub(crate) fn job(key: Key, queue: Arc<str>, delivery: &Delivery) -> Self {
        let headers = delivery.headers().map(|(name, value)| vec![name, value]);
        Self {
            headers: Some(serde_json::Value::from_iter(headers).to_string()),
            body: Some(delivery.body().clone()),
            ..Self::labelled(key, queue, delivery)
        }
    }

    pub(crate) fn claim(key: Key, queue: Arc<str>, delivery: &Delivery, token: i64) -> Self {
        Self { lease: Some(token), ..Self::labelled(key, queue, delivery) }
    }

    fn labelled(key: Key, queue: Arc<str>, delivery: &Delivery) -> Self {
        Self {
            key,
            queue,
            lease: None,
            event_id: delivery.id().map(label),
            event_type: delivery.event_type().map(label),
            tenant: delivery.tenant().map(Vec::from),
            headers: None,
            body: None,
        }
    }

    /// The bytes that a sender controls.
    pub(crate) fn size(&self) -> usize {
        self.body.as_ref().map_or(0, Bytes::len)
            + self.headers.as_ref().map_or(0, String::len)
            + self.tenant.as_ref().map_or(0, Vec::len)
    }
}

/// An event's id or type as people list and search it. The key and the body hold the exact text.
pub(crate) fn label(text: &str) -> String {
    storable(text, 256)
}

/// Cuts `text` to `limit` bytes and replaces NUL, which Postgres refuses in text.
pub(crate) fn storable(text: &str, limit: usize) -> String {
    text[..text.floor_char_boundary(limit)].replace('\0', "\u{fffd}")
}

/// Reads the `tenant` column.
pub(crate) fn tenant(row: &dyn Row, column: usize) -> Result<Option<String>, Error> {
    Ok(row.bytes(column)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Parses the `headers` column.
pub(crate) fn headers(json: Option<&str>) -> Result<Vec<(String, String)>, Error> {
    let parsed = json.map_or(Ok(Vec::new()), serde_json::from_str);
    parsed.map_err(|error| sqlx::Error::Decode(error.into()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_the_documented_hash() {
        // printf '\0\0\0\0\0\0\0\1q\377\377\377\377\377\377\377\377\0\0\0\0\0\0\0\1e' | sha256sum
        let hex: String = key("q", None, "e").iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(hex, "fe45b937658300ed7c7dd1f211fa22cca07981084c031165b065ce20e9f5471b");
    }

    #[test]
    fn moving_text_between_parts_changes_the_key() {
        let keys = [
            key("ab", None, "c"),
            key("a", None, "bc"),
            key("a", Some(""), "bc"),
            key("a", Some("b"), "c"),
            key("ab", Some(""), "c"),
        ];
        assert_eq!(std::collections::HashSet::from(keys).len(), keys.len());
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(storable("aé", 2), "a");
        assert_eq!(storable("a\0", 9), "a\u{fffd}");
    }
}
