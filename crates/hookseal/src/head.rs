//! A view of a request's head that any framework can supply.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

/// A request's headers, in whatever type holds them.
///
/// Implemented for [`http::HeaderMap`], and for arrays, vectors and maps of name and value.
pub trait Headers: Sync {
    /// Calls `visit` once for each header line. Names may be in any case, and may repeat.
    fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a str, &'a [u8]));
}

impl Headers for http::HeaderMap {
    #[inline]
    fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a str, &'a [u8])) {
        for (name, value) in self {
            visit(name.as_str(), value.as_bytes());
        }
    }
}

macro_rules! pairs_are_headers {
    ($([$($generics:tt)*] $pairs:ty),*) => {$(
        impl<K: AsRef<str> + Sync, V: AsRef<[u8]> + Sync, $($generics)*> Headers for $pairs {
            fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a str, &'a [u8])) {
                for (name, value) in self.iter() {
                    visit(name.as_ref(), value.as_ref());
                }
            }
        }
    )*};
}

pairs_are_headers!(
    [const N: usize] [(K, V); N],
    [] &[(K, V)],
    [] Vec<(K, V)>,
    [] BTreeMap<K, V>,
    [S: Sync] HashMap<K, V, S>
);

/// The method, target and headers of a request.
///
/// Most schemes need the headers alone, so a reference to any [`Headers`] converts into a `Head`.
/// So does a reference to an [`http::Request`] or to its parts.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    method: &'a str,
    target: Option<&'a str>,
    headers: &'a dyn Headers,
}

impl<'a> Head<'a> {
    /// Describes a request. `target` is the path and query as they arrived, still percent-encoded.
    pub fn new(method: &'a str, target: &'a str, headers: &'a dyn Headers) -> Self {
        Self { method, target: Some(target), headers }
    }

    /// The method, which is `POST` if only headers were given.
    pub fn method(&self) -> &'a str {
        self.method
    }

    /// The path as this service sees it, still percent-encoded. Inside a nested axum router it
    /// lacks the prefix.
    pub fn path(&self) -> &'a str {
        split_target(self.target.unwrap_or("/")).0
    }

    /// The query without its `?`, still percent-encoded.
    pub fn query(&self) -> Option<&'a str> {
        split_target(self.target?).1
    }

    /// The value of a header, trimmed. `None` if the header is absent, is not UTF-8, or was sent
    /// twice with different values.
    pub fn header(&self, name: &str) -> Option<&'a str> {
        let mut found = Single::Absent;
        self.each_header(|sent, value| {
            if same_name(sent, name) {
                found.see(value);
            }
        });
        str::from_utf8(found.value()?).ok()
    }

    pub(crate) fn target(&self) -> Option<&'a str> {
        self.target
    }

    #[inline]
    pub(crate) fn each_header(&self, mut visit: impl FnMut(&'a str, &'a [u8])) {
        self.headers.each(&mut visit);
    }

    fn of_uri(method: &'a http::Method, uri: &'a http::Uri, headers: &'a http::HeaderMap) -> Self {
        Self::new(method.as_str(), uri.path_and_query().map_or("/", |it| it.as_str()), headers)
    }
}

impl<'a, H: Headers> From<&'a H> for Head<'a> {
    fn from(headers: &'a H) -> Self {
        Self { method: "POST", target: None, headers }
    }
}

impl<'a> From<&'a http::request::Parts> for Head<'a> {
    fn from(parts: &'a http::request::Parts) -> Self {
        Self::of_uri(&parts.method, &parts.uri, &parts.headers)
    }
}

impl<'a, B> From<&'a http::Request<B>> for Head<'a> {
    fn from(request: &'a http::Request<B>) -> Self {
        Self::of_uri(request.method(), request.uri(), request.headers())
    }
}

// Headers and the query can hold credentials.
impl fmt::Debug for Head<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Head")
            .field("method", &self.method)
            .field("path", &self.path())
            .finish_non_exhaustive()
    }
}

/// A value that a request may repeat but not contradict.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Single<'a> {
    Absent,
    One(&'a [u8]),
    Conflict,
}

impl<'a> Single<'a> {
    #[inline]
    pub(crate) fn see(&mut self, value: &'a [u8]) {
        let seen = Self::One(value.trim_ascii());
        *self = if *self == Self::Absent || *self == seen { seen } else { Self::Conflict };
    }

    #[inline]
    pub(crate) fn value(self) -> Option<&'a [u8]> {
        match self {
            Self::One(value) => Some(value),
            Self::Absent | Self::Conflict => None,
        }
    }
}

#[inline]
pub(crate) fn same_name(sent: &str, wanted: &str) -> bool {
    // Frameworks hand over lower case, for which the exact comparison is the quicker one.
    sent.len() == wanted.len() && (sent == wanted || sent.eq_ignore_ascii_case(wanted))
}

/// Splits a URL or a request target at its `?`.
pub(crate) fn split_target(target: &str) -> (&str, Option<&str>) {
    target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)))
}
