//! A request and the receiver's view of it, as plain values that an experiment can change.

use hookseal::{Bytes, ConfigError, Endpoint, EndpointBuilder, Head, Timestamp};

use crate::headers::Headers;
use crate::providers::Setup;

#[derive(Clone)]
pub(crate) struct Capture {
    pub(crate) setup: Setup,
    pub(crate) method: String,
    pub(crate) url: Option<Url>,
    pub(crate) headers: Headers,
    pub(crate) body: Bytes,
    pub(crate) now: Timestamp,
}

/// The URL that the sender called, kept as written: a parser would change what was signed.
#[derive(Clone)]
pub(crate) struct Url {
    /// Scheme, host, port and path.
    pub(crate) address: String,
    /// `/` and the query. The endpoint takes the rest from its public URL.
    target: String,
}

impl Url {
    pub(crate) fn new(text: &str) -> Self {
        let text = text.trim().split('#').next().unwrap_or_default();
        let (address, query) = text.split_at(text.find('?').unwrap_or(text.len()));
        Self { address: address.to_owned(), target: format!("/{query}") }
    }

    pub(crate) fn at(&self, address: String) -> Self {
        Self { address, target: self.target.clone() }
    }
}

impl Capture {
    pub(crate) fn head(&self) -> Head<'_> {
        Head::new(&self.method, self.url.as_ref().map_or("/", |url| &url.target), &self.headers)
    }

    pub(crate) fn builder(&self) -> EndpointBuilder {
        let now = self.now;
        let builder = self.setup.builder().clock(move || now);
        match &self.url {
            Some(url) if self.setup.scheme.summary().signs_url => builder.public_url(&url.address),
            _ => builder,
        }
    }

    pub(crate) fn endpoint(&self) -> Result<Endpoint, ConfigError> {
        self.builder().build()
    }
}

pub(crate) fn headers_of(map: &http::HeaderMap) -> Headers {
    let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    map.iter().map(|(name, value)| (name.to_string(), text(value))).collect()
}
