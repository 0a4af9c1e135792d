//! The one part that is signed after parsing: a form's fields, or the body's hash in the URL.

use sha2::{Digest, Sha256};

use crate::VerifyError;
use crate::content::is_form;
use crate::head::split_target;

/// Sorting happens before authentication, so it is bounded. Twilio sends under a hundred fields.
const MAX_FIELDS: usize = 1000;

pub(crate) fn is_form_type(content_type: Option<&str>) -> bool {
    let essence = content_type.and_then(|value| value.split(';').next());
    essence.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/x-www-form-urlencoded"))
}

/// The bytes of `Part::SortedFormOrHashIn`. Refuses a body that they and the URL would not cover.
pub(crate) fn sorted_form(
    hash_parameter: &str,
    url: &str,
    content_type: Option<&str>,
    body: &[u8],
) -> Result<Vec<u8>, VerifyError> {
    let query = split_target(url).1.unwrap_or_default();
    // Only the last pair counts. The form is signed straight after the URL, so a captured form's
    // text can be moved into the query, and a pair planted in it would vouch for any body.
    let last_pair = query.rsplit('&').next().and_then(|pair| pair.split_once('='));
    if let Some((_, hash)) = last_pair.filter(|(name, _)| *name == hash_parameter) {
        let matches = hash.eq_ignore_ascii_case(&const_hex::encode(Sha256::digest(body)));
        return if matches { Ok(Vec::new()) } else { Err(VerifyError::Mismatch) };
    }
    if body.is_empty() {
        return Ok(Vec::new());
    }
    if !is_form_type(content_type) || !is_form(body) {
        return Err(VerifyError::MalformedBody { expected: "a form, or its hash in the URL" });
    }
    // A parser skips empty pairs, and reads all invalid UTF-8 alike: bytes that nothing would sign.
    let mut fields = Vec::new();
    for pair in body.split(|&byte| byte == b'&') {
        let is_text = percent_encoding::percent_decode(pair).decode_utf8().is_ok();
        match form_urlencoded::parse(pair).next() {
            Some(field) if is_text && !field.0.is_empty() && fields.len() < MAX_FIELDS => {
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
    Ok(joined)
}
