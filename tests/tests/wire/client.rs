//! A client that sends a request step by step, so that a test can stall, lie or hang up.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::time::Duration;

use h2::client::{ResponseFuture, SendRequest};
use hookseal::Bytes;
use http::{Request, Response};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::watch::KIB;

/// The protocol, and how it marks the body's end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wire {
    /// HTTP/1.1 with `Content-Length`.
    Length,
    /// HTTP/1.1 in chunks.
    Chunked,
    /// HTTP/2 with `Content-Length`.
    Http2,
    /// HTTP/2 without it.
    Http2Streamed,
}

impl Wire {
    pub const ALL: &[Self] = &[Self::Length, Self::Chunked, Self::Http2, Self::Http2Streamed];
    pub const DECLARED: &[Self] = &[Self::Length, Self::Http2];
    pub const UNDECLARED: &[Self] = &[Self::Chunked, Self::Http2Streamed];
    pub const HTTP1: &[Self] = &[Self::Length, Self::Chunked];
    pub const HTTP2: &[Self] = &[Self::Http2, Self::Http2Streamed];

    pub fn is_http2(self) -> bool {
        Self::HTTP2.contains(&self)
    }
}

/// One connection, with one request at a time. Dropping it hangs up.
pub struct Client {
    wire: Wire,
    link: Link,
}

enum Link {
    One { socket: TcpStream, received: Vec<u8> },
    Two { requests: SendRequest<Bytes>, stream: Option<Stream>, _connection: JoinSet<()> },
}

struct Stream {
    upload: h2::SendStream<Bytes>,
    pending: ResponseFuture,
    arrived: Option<Result<Response<h2::RecvStream>, h2::Error>>,
}

impl Client {
    pub async fn connect(addr: SocketAddr, wire: Wire) -> Self {
        Self::over(TcpStream::connect(addr).await.unwrap(), wire).await
    }

    pub async fn over(socket: TcpStream, wire: Wire) -> Self {
        socket.set_nodelay(true).unwrap();
        if !wire.is_http2() {
            return Self { wire, link: Link::One { socket, received: Vec::new() } };
        }
        let mut builder = h2::client::Builder::new();
        let handshake = builder.max_send_buffer_size(64 * KIB).handshake(socket);
        let (requests, connection) = handshake.await.unwrap();
        let mut task = JoinSet::new();
        task.spawn(async { drop(connection.await) });
        Self { wire, link: Link::Two { requests, stream: None, _connection: task } }
    }

    /// Another client on this HTTP/2 connection.
    pub fn share(&self) -> Self {
        let Link::Two { requests, .. } = &self.link else { panic!("not HTTP/2") };
        let requests = requests.clone();
        let link = Link::Two { requests, stream: None, _connection: JoinSet::new() };
        Self { wire: self.wire, link }
    }

    /// The socket of an HTTP/1.1 connection.
    pub fn socket(&mut self) -> &mut TcpStream {
        let Link::One { socket, .. } = &mut self.link else { panic!("not HTTP/1.1") };
        socket
    }

    fn stream(&mut self) -> &mut Stream {
        let Link::Two { stream: Some(stream), .. } = &mut self.link else { panic!("no stream") };
        stream
    }

    /// Sends the head, which declares `length` on a wire that declares one.
    pub async fn send_head(&mut self, request: &Request<Bytes>, length: impl ToString) {
        let mut head = Request::post("http://localhost/").body(()).unwrap();
        let headers = head.headers_mut();
        headers.clone_from(request.headers());
        if Wire::DECLARED.contains(&self.wire) {
            headers.append("content-length", length.to_string().parse().unwrap());
        } else if self.wire == Wire::Chunked {
            headers.append("transfer-encoding", "chunked".parse().unwrap());
        }
        match &mut self.link {
            Link::One { socket, .. } => {
                let mut text = "POST / HTTP/1.1\r\nhost: localhost\r\n".to_owned();
                for (name, value) in head.headers() {
                    text += &format!("{name}: {}\r\n", value.to_str().unwrap());
                }
                // A server may refuse a huge head before its end. The reply shows that.
                drop(socket.write_all((text + "\r\n").as_bytes()).await);
            }
            Link::Two { requests, stream, .. } => {
                poll_fn(|cx| requests.poll_ready(cx)).await.unwrap();
                let (pending, upload) = requests.send_request(head, false).unwrap();
                *stream = Some(Stream { upload, pending, arrived: None });
            }
        }
    }

    /// Sends more of the body. `false` means that the server takes no more.
    pub async fn send(&mut self, data: &[u8]) -> bool {
        self.send_in_chunks(data, 16 * KIB).await
    }

    /// Sends each `size` bytes as a chunk or frame of their own.
    pub async fn send_in_chunks(&mut self, data: &[u8], size: usize) -> bool {
        for batch in data.chunks((size * 256).min(16 * KIB)) {
            let is_sent = match self.wire {
                Wire::Length => self.socket().write_all(batch).await.is_ok(),
                Wire::Chunked => {
                    let mut framed = Vec::new();
                    for chunk in batch.chunks(size) {
                        let start = format!("{:x}\r\n", chunk.len());
                        [start.as_bytes(), chunk, b"\r\n"]
                            .into_iter()
                            .for_each(|part| framed.extend_from_slice(part));
                    }
                    self.socket().write_all(&framed).await.is_ok()
                }
                _ => self.stream().send(batch, size).await.is_some(),
            };
            if !is_sent {
                return false;
            }
        }
        true
    }

    /// Marks the body's end.
    pub async fn end(&mut self) -> bool {
        match self.wire {
            Wire::Length => true,
            Wire::Chunked => self.socket().write_all(b"0\r\n\r\n").await.is_ok(),
            _ => self.stream().upload.send_data(Bytes::new(), true).is_ok(),
        }
    }

    /// Resets the HTTP/2 stream, and leaves the connection open.
    pub fn reset(&mut self, reason: h2::Reason) {
        self.stream().upload.send_reset(reason);
    }

    /// Writes a whole request before reading anything.
    pub async fn send_whole(&mut self, request: &Request<Bytes>) -> bool {
        self.send_head(request, request.body().len()).await;
        self.send(request.body()).await && self.end().await
    }

    /// Sends a whole request, and returns the reply's status.
    pub async fn post(&mut self, request: &Request<Bytes>) -> u16 {
        self.send_whole(request).await;
        self.status().await
    }

    /// Whether a reply begins, or the server hangs up, within `time`.
    pub async fn is_answered_within(&mut self, time: Duration) -> bool {
        let answered = async {
            match &mut self.link {
                Link::One { socket, received } => drop(socket.read_buf(received).await),
                Link::Two { .. } => self.stream().wait().await,
            }
        };
        tokio::time::timeout(time, answered).await.is_ok()
    }

    pub async fn status(&mut self) -> u16 {
        self.reply().await.status().as_u16()
    }

    pub async fn reply(&mut self) -> Response<()> {
        self.try_reply().await.expect("the server hung up without a reply")
    }

    /// The head of the next reply, or `None` if the connection or stream ends without one.
    pub async fn try_reply(&mut self) -> Option<Response<()>> {
        let Link::One { socket, received } = &mut self.link else {
            self.stream().wait().await;
            return Some(self.stream().arrived.take()?.ok()?.map(drop));
        };
        loop {
            if let Some((reply, length)) = parse(received).filter(|it| it.1 <= received.len()) {
                received.drain(..length);
                return Some(reply);
            }
            socket.read_buf(received).await.ok().filter(|count| *count > 0)?;
        }
    }
}

impl Stream {
    async fn send(&mut self, batch: &[u8], size: usize) -> Option<()> {
        for mut frame in batch.chunks(size) {
            while !frame.is_empty() {
                self.upload.reserve_capacity(frame.len());
                while self.upload.capacity() == 0 {
                    poll_fn(|cx| self.upload.poll_capacity(cx)).await?.ok()?;
                }
                let part = frame.split_off(..self.upload.capacity().min(frame.len()))?;
                self.upload.send_data(Bytes::copy_from_slice(part), false).ok()?;
            }
        }
        // Lets the connection write, so that frames do not pile up here and count as the server's.
        tokio::task::yield_now().await;
        Some(())
    }

    async fn wait(&mut self) {
        if self.arrived.is_none() {
            self.arrived = Some((&mut self.pending).await);
        }
    }
}

/// An HTTP/1.1 reply's head, and the length of head and body together.
fn parse(received: &[u8]) -> Option<(Response<()>, usize)> {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(length) = head.parse(received).unwrap() else { return None };
    let reply = Response::builder().status(head.code?);
    let reply = head.headers.iter().fold(reply, |reply, it| reply.header(it.name, it.value));
    let reply = reply.body(()).unwrap();
    let body = reply.headers().get("content-length");
    let body = body.map_or(0, |it| it.to_str().unwrap().parse().unwrap());
    Some((reply, length + body))
}
