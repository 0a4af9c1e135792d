//! Between actix-web's types and the core's receive steps.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use actix_web::dev::Payload;
use actix_web::error::PayloadError;
use actix_web::http::header::{HeaderMap, TRANSFER_ENCODING};
use actix_web::http::{StatusCode, Version};
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use futures_core::Stream;
use hookseal::adapter::{BodyError, Chunks, Sleep};
use hookseal::{Bytes, Head, HeaderVisitor, Headers, Refusal, Reply};

pub(crate) const SLEEP: Sleep = |time| Box::pin(actix_web::rt::time::sleep(time));

pub(crate) type LocalFuture<T> = Pin<Box<dyn Future<Output = T>>>;

/// What the core needs of a request, without the parts that are not `Sync`.
pub(crate) struct RequestHead<'a> {
    method: &'a str,
    target: &'a str,
    headers: &'a HeaderMap,
}

impl<'a> RequestHead<'a> {
    pub(crate) fn of(request: &'a HttpRequest) -> Self {
        let target = request.uri().path_and_query().map_or("/", |it| it.as_str());
        Self { method: request.method().as_str(), target, headers: request.headers() }
    }

    pub(crate) fn view(&self) -> Head<'_> {
        Head::new(self.method, self.target, self)
    }
}

impl Headers for RequestHead<'_> {
    fn each<'a>(&'a self, mut visitor: HeaderVisitor<'a, '_>) {
        for (name, value) in self.headers {
            visitor.visit(name.as_str(), value.as_bytes());
        }
    }
}

/// The bytes on the wire. actix-web's `Bytes` and `Json` extractors would decompress them.
pub(crate) struct RequestBody {
    payload: Payload,
    is_consumed: bool,
}

impl RequestBody {
    pub(crate) fn new(request: &HttpRequest, payload: Payload) -> Self {
        // The core notices this by itself where there is a `Content-Length`.
        let is_consumed = matches!(payload, Payload::None)
            && (request.version() == Version::HTTP_2
                || request.headers().contains_key(TRANSFER_ENCODING));
        Self { payload, is_consumed }
    }
}

impl Chunks for RequestBody {
    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes, BodyError>>> {
        if self.is_consumed {
            return Poll::Ready(Some(Err(BodyError::Consumed)));
        }
        Pin::new(&mut self.payload).poll_next(cx).map_err(|error| match error {
            PayloadError::Overflow => BodyError::TooLarge,
            _ => BodyError::Broken,
        })
    }
}

/// The response when the handler does not run: a refusal, but also the answer to a handshake or the
/// acknowledgement of an event that is filtered out.
#[derive(Debug)]
pub struct WebhookRejection {
    response: Box<http::Response<Bytes>>,
    closes: bool,
}

impl WebhookRejection {
    pub(crate) fn new(reply: Reply) -> Self {
        Self { closes: reply.leaves_body_unread(), response: Box::new(reply.into_response()) }
    }

    /// Why the request was refused. `None` for an acknowledgement or a handshake.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.response.extensions().get()
    }
}

impl fmt::Display for WebhookRejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.refusal() {
            Some(refusal) => refusal.fmt(f),
            None => self.status_code().fmt(f),
        }
    }
}

impl std::error::Error for WebhookRejection {}

impl ResponseError for WebhookRejection {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.response.status().as_u16())
            .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    // The default would send the `Display` text, which is for the operator alone.
    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        for (name, value) in self.response.headers() {
            response.append_header((name.as_str(), value.as_bytes()));
        }
        if let Some(refusal) = self.refusal() {
            response.extensions_mut().insert(refusal.clone());
        }
        if self.closes {
            response.force_close();
        }
        response.body(self.response.body().clone())
    }
}

pub(crate) fn respond(reply: Reply) -> HttpResponse {
    WebhookRejection::new(reply).error_response()
}
