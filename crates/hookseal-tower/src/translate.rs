//! Between `http` requests and the core's receive steps.

use std::error::Error;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, Bytes};
use hookseal::adapter::{self, BodyError, Chunks, Sleep};
use hookseal::{BoxError, Endpoint, Reply, Verified};
use http::header::{CONNECTION, EXPECT};
use http::request::Parts;
use http::{HeaderValue, Response, Version};
use http_body::Body;
use http_body_util::{Full, LengthLimitError};

pub(crate) const SLEEP: Sleep = |time| Box::pin(tokio::time::sleep(time));

/// How long the rest of a refused upload is discarded. actix-web allows the same.
const LINGER: Duration = Duration::from_secs(1);

/// Takes one request through the receive steps, for a service of your own.
///
/// Handle the event, or else send the response: it is a refusal, with the
/// [`Refusal`](hookseal::Refusal) in its extensions, or it answers a handshake or a skipped event.
pub async fn receive<T, B>(
    endpoint: &Endpoint<T>,
    parts: &Parts,
    body: B,
) -> Result<Verified<T>, Box<Response<Full<Bytes>>>>
where
    B: Body<Error: Into<BoxError>> + Unpin + Send + 'static,
{
    let mut body = RequestBody(body);
    let received = adapter::receive(endpoint, parts.into(), &mut body, SLEEP).await;
    received.map_err(|reply| Box::new(body.answer(parts, reply)))
}

pub(crate) struct RequestBody<B>(pub(crate) B);

impl<B: Body<Error: Into<BoxError>> + Unpin + Send + 'static> RequestBody<B> {
    /// Makes the response, and deals with what is left of the request.
    ///
    /// hyper drops an HTTP/1 connection whose body is unread without saying so, which fails the
    /// client's next request. And a client that is still writing would see a reset in place of the
    /// reply, unless its bytes are taken for a moment longer.
    pub(crate) fn answer(mut self, parts: &Parts, reply: Reply) -> Response<Full<Bytes>> {
        let is_unfinished = reply.leaves_body_unread() && !self.0.is_end_stream();
        let mut response = reply.into_response().map(Full::new);
        if is_unfinished && parts.version <= Version::HTTP_11 {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            // Polling would tell a client that awaits `100 Continue` to start its upload.
            if !parts.headers.contains_key(EXPECT)
                && let Ok(runtime) = tokio::runtime::Handle::try_current()
            {
                runtime.spawn(async move { tokio::time::timeout(LINGER, self.discard()).await });
            }
        }
        response
    }

    async fn discard(&mut self) {
        while let Some(Ok(_)) = poll_fn(|cx| self.poll_chunk(cx)).await {
            // A body that is always ready would otherwise never let the timer run.
            tokio::task::yield_now().await;
        }
    }
}

impl<B: Body<Error: Into<BoxError>> + Unpin> Chunks for RequestBody<B> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes, BodyError>>> {
        Poll::Ready(ready!(Pin::new(&mut self.0).poll_frame(cx)).map(|frame| match frame {
            // Trailers are not signed, and are dropped.
            Ok(frame) => Ok(
                frame.into_data().map_or(Bytes::new(), |mut it| it.copy_to_bytes(it.remaining())),
            ),
            Err(error) => Err(classify(&*error.into())),
        }))
    }
}

fn classify(error: &(dyn Error + 'static)) -> BodyError {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    if causes.any(<dyn Error>::is::<LengthLimitError>) {
        BodyError::TooLarge
    } else {
        BodyError::Broken
    }
}
