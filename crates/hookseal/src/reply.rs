//! The reply table: what a sender is told when no handler runs, and what the operator is told.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Response, StatusCode};

use crate::endpoint::Config;
use crate::error::printable;
use crate::{DecodeError, VerifyError};

pub(crate) const TEXT: &str = "text/plain; charset=utf-8";
pub(crate) const JSON: &str = "application/json";

pub(crate) type RefusalHook = Box<dyn Fn(&Refusal, &mut Response<Bytes>) + Send + Sync>;

/// Why a request was refused.
///
/// The sender gets only a status and a few fixed words. This cause goes to `tracing`, under the
/// target `hookseal`, and into the response's extensions.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// 401: the signature is missing, malformed, wrong or outside the window.
    #[error(transparent)]
    Unverified(#[from] VerifyError),
    /// 401: the look-up found no tenant, or one with no secret.
    #[error("no tenant with a secret matches this request; check the URL given to the provider")]
    UnknownTenant,
    /// 401: a GET is not the provider's challenge, or has the wrong verify token.
    #[error("not a valid challenge; check that `verify_token` is the one given to the provider")]
    WrongChallenge,
    /// 400: a handshake has nothing to echo, or too much.
    #[error("the handshake's challenge is missing or longer than 1,024 bytes")]
    BrokenHandshake,
    /// 400: the body broke off.
    #[error("the body broke off; check the connection and any proxy in front")]
    BodyBroken,
    /// 408: the body did not arrive in time.
    #[error("the body took more than {limit:?}; raise `body_timeout` if the sender is genuine")]
    #[non_exhaustive]
    BodyTooSlow {
        /// The time allowed.
        limit: Duration,
    },
    /// 413: the body is past the endpoint's limit, or past one set outside it.
    #[error(
        "the body is larger than {limit} bytes, or than an outer layer allows; raise `body_limit` \
         if the sender is genuine"
    )]
    #[non_exhaustive]
    BodyTooLarge {
        /// The endpoint's limit in bytes.
        limit: usize,
    },
    /// 422: the delivery is genuine but does not decode, so the sender should try again.
    #[error("genuine, but the event does not decode: {0}")]
    Undecodable(DecodeError),
    /// 500: the route has no endpoint for the extractor's event type.
    #[error("no `Endpoint<{event}>` is registered; add one to this resource with `app_data`")]
    #[non_exhaustive]
    NoEndpoint {
        /// The name of the event type.
        event: &'static str,
    },
    /// 500: the route sees two different endpoints for the extractor's event type.
    #[error(
        "one `Endpoint<{event}>` is registered as it is and another in `Data`; register each \
         endpoint on its own resource only"
    )]
    #[non_exhaustive]
    TwoEndpoints {
        /// The name of the event type.
        event: &'static str,
    },
    /// 500: something else read the body first.
    #[error(
        "the body was consumed before it could be verified; remove the other body extractor or \
         middleware, and use the webhook's `body()`"
    )]
    BodyConsumed,
    /// 503: the tenant look-up failed, took too long, or returned an unusable secret.
    #[error("the tenant's secrets are unavailable")]
    LookupFailed(#[source] Arc<dyn Error + Send + Sync>),
    /// 503: the store failed, is full or took too long.
    #[error("the store is unavailable")]
    StoreFailed(#[source] Arc<dyn Error + Send + Sync>),
    /// 503: another delivery of this event is being handled, and may yet fail.
    #[error("this event is still being handled; the sender will try again")]
    InProgress,
}

impl Refusal {
    /// The status of the default reply.
    pub fn status(&self) -> StatusCode {
        self.row().0
    }

    // Never 3xx, 404 or 410: senders disable subscriptions for those.
    fn row(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Unverified(VerifyError::NeedsLookup) | Self::TwoEndpoints { .. } => {
                (StatusCode::INTERNAL_SERVER_ERROR, "webhook endpoint misconfigured")
            }
            Self::Unverified(_) | Self::UnknownTenant | Self::WrongChallenge => {
                (StatusCode::UNAUTHORIZED, "webhook not verified")
            }
            Self::BrokenHandshake => (StatusCode::BAD_REQUEST, "malformed handshake"),
            Self::BodyBroken => (StatusCode::BAD_REQUEST, "incomplete body"),
            Self::BodyTooSlow { .. } => (StatusCode::REQUEST_TIMEOUT, "body too slow"),
            Self::BodyTooLarge { .. } => (StatusCode::PAYLOAD_TOO_LARGE, "body too large"),
            Self::Undecodable(_) => (StatusCode::UNPROCESSABLE_ENTITY, "event does not decode"),
            Self::NoEndpoint { .. } => {
                (StatusCode::INTERNAL_SERVER_ERROR, "webhook endpoint not registered")
            }
            Self::BodyConsumed => {
                (StatusCode::INTERNAL_SERVER_ERROR, "webhook body already consumed")
            }
            Self::LookupFailed(_) | Self::StoreFailed(_) | Self::InProgress => {
                (StatusCode::SERVICE_UNAVAILABLE, "try again later")
            }
        }
    }

    fn log(&self, provider: Option<&str>) {
        let (status, cause) = (self.status().as_u16(), WithSources(self));
        if self.status().is_server_error() && !matches!(self, Self::InProgress) {
            tracing::error!(target: "hookseal", provider, status, %cause, "webhook refused");
        } else {
            tracing::warn!(target: "hookseal", provider, status, %cause, "webhook refused");
        }
    }
}

/// An error and its sources on one line. Sources are other people's errors, and may quote a sender.
pub(crate) struct WithSources<'a>(pub(crate) &'a dyn Error);

impl fmt::Display for WithSources<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        std::iter::successors(self.0.source(), |error| (*error).source())
            .try_for_each(|source| write!(f, ": {}", printable(&source.to_string())))
    }
}

/// The answer to a request that does not reach a handler: a refusal, an acknowledgement of an event
/// that is skipped or stored, or the answer to a handshake. Send it as it is.
#[derive(Debug)]
#[must_use]
pub struct Reply {
    response: Box<Response<Bytes>>,
    pub(crate) leaves_body_unread: bool,
}

impl Reply {
    /// The response's status.
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    /// Why the request was refused. `None` for an acknowledgement or a handshake.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.response.extensions().get()
    }

    /// Whether the reply came before the body's end. An HTTP/1 connection must then be closed.
    pub fn leaves_body_unread(&self) -> bool {
        self.leaves_body_unread
    }

    /// The response to send. A refusal's has the [`Refusal`] in its extensions.
    pub fn into_response(self) -> Response<Bytes> {
        *self.response
    }

    pub(crate) fn empty(status: StatusCode) -> Self {
        let mut response = Box::new(Response::new(Bytes::new()));
        *response.status_mut() = status;
        Self { response, leaves_body_unread: false }
    }

    pub(crate) fn with_body(mut self, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        let headers = self.response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        *self.response.body_mut() = body.into();
        self
    }

    pub(crate) fn refuse(refusal: Refusal, config: Option<&Config>) -> Self {
        refusal.log(config.map(|it| it.scheme.name));
        let (status, words) = refusal.row();
        let mut reply = Self::empty(status);
        if !config.is_some_and(|it| it.scheme.has_empty_refusals) {
            reply = reply.with_body(TEXT, words);
        }
        let response = &mut *reply.response;
        if status == StatusCode::SERVICE_UNAVAILABLE {
            // Short, because Zendesk retries a 503 only then.
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("10"));
        }
        if let Some(hook) = config.and_then(|it| it.on_refusal.as_ref()) {
            hook(&refusal, response);
            // `Response::new` is a 200, which would acknowledge an event that nobody has.
            if response.status().is_success() {
                *response.status_mut() = status;
            }
        }
        response.extensions_mut().insert(refusal);
        reply
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.refusal() {
            Some(refusal) => WithSources(refusal).fmt(f),
            None => f.write_str("the request was answered without a handler"),
        }
    }
}

impl Error for Reply {}
