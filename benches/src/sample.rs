//! Signed requests as they reach a server behind a proxy.

use anyhow::Result;
use hookseal::{Bytes, Endpoint, Signer, Verified, providers};
use http::{HeaderName, HeaderValue, Request};

use crate::events;

/// A kibibyte.
pub const KIB: usize = 1 << 10;
/// A mebibyte.
pub const MIB: usize = 1 << 20;
/// The route of every app.
pub const PATH: &str = "/hook";
/// The secret that every receiver holds.
pub const SECRET: &str = "whsec_YmVuY2htYXJrIHNlY3JldCwgMzIgYnl0ZXMgbG9uZy4=";
/// A secret that no receiver holds.
pub const OTHER_SECRET: &str = "whsec_YW5vdGhlciBzZWNyZXQsIGFsc28gMzIgYnl0ZXMuLi4=";

/// With `Content-Length` and the three of Standard Webhooks, these make ten.
const USUAL_HEADERS: [(&str, &str); 6] = [
    ("host", "app.example.com"),
    ("user-agent", "Webhook-Sender/1.0"),
    ("accept", "*/*"),
    ("accept-encoding", "gzip"),
    ("content-type", "application/json"),
    ("x-forwarded-for", "203.0.113.7"),
];

/// A signed request. It is valid for five minutes, so each row makes its own.
pub type Sample = Request<Bytes>;

/// Signs as OneSign does, which is Standard Webhooks, with a new id each time.
pub fn signer(secret: &str) -> Result<Signer> {
    Ok(Signer::new(providers::ONESIGN, secret)?)
}

/// A genuine OneSign request whose body is `size` bytes.
pub fn onesign(size: usize) -> Result<Sample> {
    signed(&signer(SECRET)?, PATH, events::onesign(size))
}

/// Signs `body`, and adds the headers that any request has.
pub fn signed(signer: &Signer, url: &str, body: Bytes) -> Result<Sample> {
    let length = body.len();
    let mut request = signer.post(url, body)?;
    let headers = request.headers_mut();
    for (name, value) in USUAL_HEADERS {
        headers.entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
    }
    headers.insert(http::header::CONTENT_LENGTH, length.into());
    Ok(request)
}

/// Verified events with distinct ids.
pub fn deliveries(count: usize, size: usize) -> Result<Vec<Verified>> {
    let (signer, body) = (signer(SECRET)?, events::onesign(size));
    let endpoint = Endpoint::new(providers::ONESIGN, SECRET)?;
    let deliver = |_| Ok(endpoint.accept(&signer.post(PATH, &body)?, body.clone())?);
    (0..count).map(deliver).collect()
}
