//! Reading a body, however an adapter cuts it into chunks.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use hookseal::Bytes;
use hookseal::adapter::{BodyError, Chunks, receive};
use hookseal::providers::GITHUB;

use crate::{SECRET, builder, signer};

type Chunk = Result<Bytes, BodyError>;

struct Script(std::vec::IntoIter<Chunk>);

impl Chunks for Script {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Option<Chunk>> {
        Poll::Ready(self.0.next())
    }
}

fn chunk(bytes: impl AsRef<[u8]>) -> Chunk {
    Ok(Bytes::copy_from_slice(bytes.as_ref()))
}

/// Sends `chunks` under the signature of `signed`. Gives the body that is accepted, or the status.
fn send(signed: &str, declared: Option<usize>, chunks: Vec<Chunk>) -> Result<Bytes, u16> {
    let endpoint = builder(GITHUB).secret(SECRET).body_limit(10).build().unwrap();
    let mut request = signer(GITHUB).post("/", signed).unwrap();
    request.headers_mut().extend(declared.map(|len| (http::header::CONTENT_LENGTH, len.into())));
    let mut chunks = Script(chunks.into_iter());
    let received = receive(&endpoint, (&request).into(), &mut chunks, |_| unreachable!());
    match pin!(received).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(verified)) => Ok(verified.body().clone()),
        Poll::Ready(Err(reply)) => Err(reply.status().as_u16()),
        Poll::Pending => panic!("nothing had to wait"),
    }
}

/// Every way to cut `body` in three, empty chunks included.
fn cuts(body: &str) -> impl Iterator<Item = Vec<Chunk>> {
    let places = (0..=body.len()).flat_map(|end| (0..=end).map(move |start| (start, end)));
    places.map(|(start, end)| [&body[..start], &body[start..end], &body[end..]].map(chunk).into())
}

#[test]
fn a_body_is_the_same_wherever_it_is_cut() {
    for body in ["", "0", "0123456789"] {
        for declared in [None, Some(body.len()), Some(body.len() / 2)] {
            for chunks in cuts(body) {
                assert_eq!(send(body, declared, chunks.clone()), Ok(body.into()), "{chunks:?}");
            }
        }
    }
}

#[test]
fn a_signature_of_the_first_chunks_does_not_cover_the_rest() {
    for chunks in cuts("signed+") {
        assert_eq!(send("signed", Some(6), chunks.clone()), Err(401), "{chunks:?}");
    }
}

#[test]
fn the_limit_counts_all_chunks_whatever_is_declared() {
    let body = "0123456789+";
    for declared in [None, Some(1)] {
        for chunks in cuts(body) {
            assert_eq!(send(body, declared, chunks.clone()), Err(413), "{chunks:?}");
        }
    }
    assert_eq!(send("", Some(11), vec![]), Err(413));
}

#[test]
fn a_body_that_fails_or_was_taken_is_refused_even_if_what_came_is_signed() {
    for (error, status) in
        [(BodyError::Broken, 400), (BodyError::TooLarge, 413), (BodyError::Consumed, 500)]
    {
        assert_eq!(send("{}", None, vec![chunk("{}"), Err(error)]), Err(status));
    }
    assert_eq!(send("", Some(2), vec![]), Err(500));
}

#[test]
fn the_buffer_grows_no_larger_than_what_is_declared_or_allowed() {
    for (body, declared) in [("012345678", Some(9)), ("0123456789", None)] {
        for chunks in cuts(body) {
            let buffer = Vec::from(send(body, declared, chunks.clone()).unwrap());
            assert_eq!(buffer.capacity(), body.len(), "{chunks:?}");
        }
    }
}
