//! The receive steps that need no waiting: before the body is read, and after.

use std::sync::Arc;

use bytes::Bytes;

use super::Config;
use crate::engine::{Keyring, Presented};
use crate::{DecodeError, Delivery, Head, Raw, Refusal, Reply, Verified};

impl Config {
    /// Answers an unsigned challenge, and refuses on headers, time or the body's length.
    pub(crate) fn admit_head<'a>(
        &self,
        presented: &mut Presented<'a>,
        head: Head<'a>,
        body_len: Option<usize>,
    ) -> Result<(), Reply> {
        if self.scheme.query_challenge.is_some() && head.method() == "GET" {
            return Err(self.answer_query_challenge(head));
        }
        self.check_head(presented, head).map_err(|error| self.refuse(error))?;
        let limit = self.scheme.body_limit;
        if body_len.is_some_and(|len| len > limit) {
            return Err(self.refuse(Refusal::BodyTooLarge { limit }));
        }
        Ok(())
    }

    /// Verifies, then answers a handshake or acknowledges an unwanted event.
    pub(crate) fn admit_body(
        self: &Arc<Self>,
        presented: &Presented<'_>,
        head: Head<'_>,
        body: Bytes,
        keys: &Keyring,
        tenant: Option<Box<str>>,
    ) -> Result<Verified, Reply> {
        let (proof, key) =
            self.check_body(presented, head, &body, keys).map_err(|error| self.refuse(error))?;
        let delivery = Delivery::new(Arc::clone(self), head, body, tenant);
        if let Some(reply) = self.answer_handshake(&delivery, key) {
            self.log_skipped("a handshake", Some(&delivery));
            return Err(reply);
        }
        if self.is_unwanted(&delivery) {
            self.log_skipped("filtered out, or a test event", Some(&delivery));
            return Err(self.acknowledge());
        }
        Ok(Verified { delivery, proof, event: Raw })
    }

    pub(super) fn accept(self: &Arc<Self>, head: Head<'_>, body: Bytes) -> Result<Verified, Reply> {
        let mut presented = self.presented();
        self.admit_head(&mut presented, head, Some(body.len()))?;
        let keys = self.fixed_keys().map_err(|error| self.refuse(error))?;
        self.admit_body(&presented, head, body, &keys, None)
    }

    /// A delivery with no readable type might be a wanted one, so a filter cannot acknowledge it.
    fn is_unwanted(&self, delivery: &Delivery) -> bool {
        let is_filtered_out = |filter: &super::Filter| {
            delivery.event_type().is_some_and(|event_type| !filter.allows(event_type))
        };
        self.filter.as_ref().is_some_and(is_filtered_out)
            || (self.skips_test_events && delivery.is_test())
    }

    /// Nor can it reach a handler that relies on the filter.
    pub(super) fn check_type_is_readable(&self, delivery: &Delivery) -> Result<(), DecodeError> {
        match self.filter {
            Some(_) if delivery.event_type().is_none() => Err(DecodeError::no_type()),
            _ => Ok(()),
        }
    }
}
