//! The URL that a sender signed. Its scheme and host never come from the request.

use http::Uri;

use crate::head::split_target;
use crate::scheme::UrlForm;
use crate::{ConfigError, Head};

pub(crate) struct PublicUrl {
    text: String,
    /// Whether the request's path follows this text, or is replaced by it.
    is_base: bool,
}

impl PublicUrl {
    pub(crate) fn new(text: &str, is_base: bool) -> Result<Self, ConfigError> {
        // A fragment is never sent, and so never signed. Twilio keeps retry options there.
        let text = text.trim().split('#').next().unwrap_or_default();
        let uri = text.parse::<Uri>().ok().filter(|uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri
                    .authority()
                    .is_some_and(|it| !it.host().is_empty() && !it.as_str().contains('@'))
                && !(is_base && uri.query().is_some())
        });
        let uri = uri.ok_or(ConfigError::Setting {
            name: if is_base { "public_base_url" } else { "public_url" },
            problem: "must look like https://example.com/webhooks, with no `user:password@` and, in \
                      a base, no query",
        })?;
        Ok(Self { text: text.to_owned(), is_base: is_base || uri.path() == "/" })
    }

    /// The URL that the sender of this request called.
    pub(crate) fn called(&self, head: Head<'_>) -> String {
        if head.target().is_none() {
            return self.text.clone();
        }
        let configured = split_target(&self.text).0;
        let mut url = match head.path() {
            path if self.is_base && path != "/" => {
                [configured.trim_end_matches('/'), path].concat()
            }
            _ => configured.to_owned(),
        };
        url.extend(head.query().into_iter().flat_map(|query| ["?", query]));
        url
    }
}

/// The ways in which a sender may have written `url`, the likeliest first.
pub(crate) fn url_variants(url: String, form: UrlForm) -> impl Iterator<Item = String> {
    let (first, second) = match form {
        UrlForm::Exact => (url, None),
        UrlForm::Unescaping(characters) => (unescape(url, characters), None),
        UrlForm::PortOptional => {
            let other = toggle_port(&url);
            (url, other)
        }
    };
    [first].into_iter().chain(second)
}

fn unescape(url: String, characters: &str) -> String {
    characters.chars().fold(url, |url, character| {
        url.replace(&format!("%{:02X}", u32::from(character)), character.encode_utf8(&mut [0; 4]))
    })
}

/// Removes the port, or adds the default one.
fn toggle_port(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    Some(match authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()) {
        Some((host, _)) => format!("{scheme}://{host}{target}"),
        None if scheme == "https" => format!("{scheme}://{authority}:443{target}"),
        None => format!("{scheme}://{authority}:80{target}"),
    })
}
