//! From actix-web's request to what the core's receive steps take.

use std::pin::Pin;
use std::task::{Context, Poll};

use actix_web::HttpRequest;
use actix_web::dev::Payload;
use actix_web::error::PayloadError;
use actix_web::http::Version;
use actix_web::http::header::{HeaderMap, TRANSFER_ENCODING};
use futures_core::Stream;
use hookseal::adapter::{BodyError, Chunks, Sleep};
use hookseal::{Bytes, Head, HeaderVisitor, Headers};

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
