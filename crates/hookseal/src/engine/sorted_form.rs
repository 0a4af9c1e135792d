//! The one part that is signed after parsing: a form's fields, or the body's hash in the URL.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use crate::content::is_form;
use crate::{Head, VerifyError};

/// Sorting happens before authentication, so it is bounded. Twilio sends under a hundred fields.
const MAX_FIELDS: usize = 1000;

pub(crate) fn has_form_type(head: Head<'_>) -> bool {
    let essence = head.header("content-type").and_then(|value| value.split(';').next());
    essence.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/x-www-form-urlencoded"))
}

/// The body's hash in the query: the last pair, or the first if no text can be added to the path.
///
/// A form is signed straight after the URL, so a captured form's text can be moved to the URL's
/// end. A pair planted in that text must not vouch for another body.
pub(crate) fn body_hash<'a>(head: Head<'a>, name: &str, has_fixed_path: bool) -> Option<&'a str> {
    let query = head.query()?;
    let pairs = [query.rsplit('&').next(), query.split('&').next().filter(|_| has_fixed_path)];
    pairs.into_iter().flatten().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

/// The bytes of `Part::SortedFormOrHashIn`. Refuses a body that they and the URL would not cover.
pub(crate) fn sorted_form(
    head: Head<'_>,
    body: &[u8],
    name: &str,
    has_fixed_path: bool,
) -> Result<Vec<u8>, VerifyError> {
    if let Some(hash) = body_hash(head, name, has_fixed_path) {
        let matches = hash.eq_ignore_ascii_case(&const_hex::encode(Sha256::digest(body)));
        return if matches { Ok(Vec::new()) } else { Err(VerifyError::Mismatch) };
    }
    if body.is_empty() {
        return Ok(Vec::new());
    }
    if !has_form_type(head) || !is_form(body) {
        return Err(VerifyError::MalformedBody { expected: "a form, or its hash in the URL" });
    }
    // A parser skips empty pairs, and reads all invalid UTF-8 alike: bytes that nothing would sign.
    // Nor may a whole pair of the signed URL's query pass as the start of a form.
    let is_name = |name: &str| !name.is_empty() && !name.starts_with(['?', '&']);
    let mut fields = Vec::new();
    for pair in body.split(|&byte| byte == b'&') {
        let is_text = |(name, value): &(Cow<'_, str>, Cow<'_, str>)| {
            (name.is_ascii() && value.is_ascii())
                || percent_encoding::percent_decode(pair).decode_utf8().is_ok()
        };
        match form_urlencoded::parse(pair).next() {
            Some(field) if is_text(&field) && is_name(&field.0) && fields.len() < MAX_FIELDS => {
                fields.push(field);
            }
            _ => {
                return Err(VerifyError::MalformedBody {
                    expected: "a form of at most 1,000 named fields in UTF-8",
                });
            }
        }
    }
    fields.sort_unstable();
    fields.dedup();
    let mut joined = Vec::with_capacity(body.len());
    for (name, value) in &fields {
        joined.extend_from_slice(name.as_bytes());
        joined.extend_from_slice(value.as_bytes());
    }
    // The URL that was signed for a JSON body must not pass as a shorter URL and a form.
    let signed = [head.query().unwrap_or_default().as_bytes(), &joined].concat();
    let before_hash = signed.split_last_chunk::<64>().and_then(|(rest, _)| rest.strip_suffix(b"="));
    if before_hash.is_some_and(|rest| rest.ends_with(name.as_bytes())) {
        return Err(VerifyError::MalformedBody { expected: "a form that is no part of the URL" });
    }
    Ok(joined)
}
