//! What a handler gets: a delivery, and the proof that it is authentic.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use jiff::Timestamp;
use smallvec::SmallVec;

use crate::Head;
use crate::content::Content;
use crate::endpoint::Config;
use crate::head::{NameLengths, same_name};
use crate::scheme::{Condition, Field, parse_event_time};

/// The event type of an endpoint that does not decode. Read the [body](Delivery::body) instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Raw;

/// What [`Endpoint::verify`](crate::Endpoint::verify) learned about an authentic request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Proof {
    pub(crate) signed_at: Option<Timestamp>,
    pub(crate) secret_index: usize,
}

impl Proof {
    /// When this attempt was signed, if the scheme signs a time. It is new on each retry; to put
    /// events in order use [`Delivery::event_time`].
    pub fn signed_at(&self) -> Option<Timestamp> {
        self.signed_at
    }

    /// Which secret matched, counting from 0 in the order given. During a rotation, this shows
    /// when the old one is no longer needed.
    pub fn secret_index(&self) -> usize {
        self.secret_index
    }
}

/// An authentic delivery and its event. Only the verifier can make one.
///
/// It dereferences to a [`Delivery`], which has the id, type, test flag and raw body.
#[derive(Debug, Clone)]
pub struct Verified<T = Raw> {
    pub(crate) delivery: Delivery,
    pub(crate) proof: Proof,
    pub(crate) event: T,
}

impl<T> Verified<T> {
    /// The decoded event.
    pub fn event(&self) -> &T {
        &self.event
    }

    /// Takes the decoded event.
    pub fn into_event(self) -> T {
        self.event
    }

    /// See [`Proof::signed_at`].
    pub fn signed_at(&self) -> Option<Timestamp> {
        self.proof.signed_at
    }

    /// See [`Proof::secret_index`].
    pub fn secret_index(&self) -> usize {
        self.proof.secret_index
    }
}

impl<T> Deref for Verified<T> {
    type Target = Delivery;

    fn deref(&self) -> &Delivery {
        &self.delivery
    }
}

/// A webhook's body and harmless headers, read as its scheme says.
///
/// It is cheap to clone, and looks up values in the body only when asked. All text is the sender's: escape it as
/// you would any input. Some providers leave the id or type unsigned, as
/// [`Scheme::summary`](crate::Scheme::summary) shows.
#[derive(Clone)]
pub struct Delivery(Arc<Shared>);

struct Shared {
    config: Arc<Config>,
    /// Each kept header's name, and its value's place in `values`.
    headers: SmallVec<[(&'static str, Range<usize>); 3]>,
    values: String,
    body: Bytes,
    tenant: Option<Box<str>>,
    id: OnceLock<Option<Box<str>>>,
    event_type: OnceLock<Option<Box<str>>>,
}

impl Delivery {
    pub(crate) fn new(
        config: Arc<Config>,
        head: Head<'_>,
        body: Bytes,
        tenant: Option<Box<str>>,
    ) -> Self {
        let (mut headers, mut values) = (SmallVec::new(), String::with_capacity(96));
        let kept = &config.kept_headers;
        let lengths = NameLengths::of(kept.iter().copied());
        config.scheme.each_header(head, lengths, &mut |sent, value| {
            if let Some(&name) = kept.iter().find(|name| same_name(sent, name))
                && headers.iter().all(|(seen, _)| *seen != name)
                && let Ok(value) = str::from_utf8(value.trim_ascii())
            {
                headers.push((name, values.len()..values.len() + value.len()));
                values.push_str(value);
            }
        });
        let (id, event_type) = Default::default();
        Self(Arc::new(Shared { config, headers, values, body, tenant, id, event_type }))
    }

    pub(crate) fn config(&self) -> &Arc<Config> {
        &self.0.config
    }

    /// The id that stays the same when the event is sent again. `None` for a batch, and for
    /// providers that send none.
    pub fn id(&self) -> Option<&str> {
        self.cached(self.0.config.scheme.id?, &self.0.id)
    }

    /// The event's type, such as `envelope.completed`.
    pub fn event_type(&self) -> Option<&str> {
        self.cached(self.0.config.scheme.event_type?, &self.0.event_type)
    }

    /// When the event happened, if it says. Events arrive in any order; this is what to sort by.
    pub fn event_time(&self) -> Option<Timestamp> {
        parse_event_time(&self.text(self.0.config.scheme.event_time?)?)
    }

    /// Whether the provider marks this as a test or sandbox event.
    pub fn is_test(&self) -> bool {
        self.0.config.scheme.test.is_some_and(|condition| self.meets(condition))
    }

    /// The [tenant](crate::EndpointBuilder::tenants) whose secret signed it.
    pub fn tenant(&self) -> Option<&str> {
        self.0.tenant.as_deref()
    }

    /// The body, byte for byte as it arrived.
    pub fn body(&self) -> &Bytes {
        &self.0.body
    }

    /// One of the [kept headers](Self::headers).
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().find(|(kept, _)| same_name(name, kept)).map(|(_, value)| value)
    }

    /// The headers that are safe to store: `Content-Type`, those that hold the id, type, event time
    /// or test flag, and any that the scheme or the
    /// [endpoint](crate::EndpointBuilder::keep_header) adds. Most are not signed.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.headers.iter().map(|(name, at)| (*name, &self.0.values[at.clone()]))
    }

    pub(crate) fn content(&self) -> Content<'_> {
        Content::of(self.0.config.scheme.form, &self.0.body)
    }

    /// A field's value. An empty one counts as none, or all such events would share one id.
    pub(crate) fn text(&self, field: Field) -> Option<Cow<'_, str>> {
        let text = match field {
            Field::Header(name) => self.header(name).map(Cow::Borrowed),
            Field::Body(path) => self.content().text(path).map(|it| Cow::Owned(it.into_owned())),
            Field::FirstOf(fields) => fields.iter().find_map(|field| self.text(*field)),
        };
        text.filter(|text| !text.is_empty())
    }

    pub(crate) fn meets(&self, condition: Condition) -> bool {
        match condition {
            Condition::Is(field, text) => self.text(field).is_some_and(|it| it == text),
            Condition::IsOtherThan(field, text) => self.text(field).is_some_and(|it| it != text),
            Condition::Present(field) => self.has(field),
            Condition::Absent(field) => !self.has(field),
        }
    }

    fn has(&self, field: Field) -> bool {
        match field {
            Field::Header(name) => self.header(name).is_some(),
            Field::Body(path) => self.content().has(path),
            Field::FirstOf(fields) => fields.iter().any(|field| self.has(*field)),
        }
    }

    fn cached<'a>(
        &'a self,
        field: Field,
        cache: &'a OnceLock<Option<Box<str>>>,
    ) -> Option<&'a str> {
        cache.get_or_init(|| self.text(field).map(Into::into)).as_deref()
    }
}

// Bodies hold personal data, and some hold tokens.
impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("provider", &self.0.config.scheme.name)
            .field("id", &self.id())
            .field("event_type", &self.event_type())
            .field("tenant", &self.tenant())
            .field("body_len", &self.0.body.len())
            .finish_non_exhaustive()
    }
}
