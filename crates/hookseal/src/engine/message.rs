//! The signed bytes of one request, which the verifier and the signer put together alike.

use super::primitives::Pieces;
use crate::scheme::{Part, Recipe};

/// The value of each kind of part. Those that the scheme does not sign are empty.
pub(crate) struct Message<'a, H> {
    pub(crate) time: &'a [u8],
    pub(crate) header: H,
    pub(crate) body: &'a [u8],
    pub(crate) method: &'a str,
    pub(crate) url: &'a str,
    pub(crate) endpoint_id: &'a str,
    pub(crate) sorted_form: &'a [u8],
}

impl<'a, H: Fn(&str) -> &'a [u8]> Message<'a, H> {
    #[inline]
    pub(crate) fn pieces(&self, recipe: &Recipe) -> impl Pieces<'a> {
        recipe.parts.iter().map(|part| match *part {
            Part::Text(text) => text.as_bytes(),
            Part::Time => self.time,
            Part::Header(name) => (self.header)(name),
            Part::Body => self.body,
            Part::Method => self.method.as_bytes(),
            Part::Url(_) => self.url.as_bytes(),
            Part::EndpointId => self.endpoint_id.as_bytes(),
            Part::SortedFormOrHashIn(_) => self.sorted_form,
        })
    }
}
