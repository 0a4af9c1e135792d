//! The load generator: each connection sends its next request when the last one is answered.

use std::io::Write;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use hookseal_benches::events;
use hookseal_benches::sample::{self, KIB, PATH, SECRET, Sample};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const CONNECTIONS: usize = 64;
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ids {
    /// One request is signed and repeated, which keeps the generator cheap.
    Same,
    Distinct,
}

/// Sends for `period`, and returns the time taken and each request's latency in seconds. Any reply
/// but 200 is an error.
pub(crate) async fn run(
    address: SocketAddr,
    period: Duration,
    ids: Ids,
) -> Result<(Duration, Vec<f64>)> {
    let streams = try_join_all((0..CONNECTIONS).map(|_| TcpStream::connect(address))).await?;
    let start = Instant::now();
    let tasks = streams.into_iter().map(|stream| tokio::spawn(send(stream, start + period, ids)));
    let finished = tokio::time::timeout(period + PATIENCE, try_join_all(tasks)).await;
    let latencies = finished.context("the server stopped answering")??;
    Ok((start.elapsed(), latencies.into_iter().collect::<Result<Vec<_>>>()?.concat()))
}

async fn send(mut stream: TcpStream, until: Instant, ids: Ids) -> Result<Vec<f64>> {
    stream.set_nodelay(true)?;
    let (signer, body) = (sample::signer(SECRET)?, events::onesign(KIB));
    let (mut request, mut reply, mut latencies) = (Vec::new(), Vec::with_capacity(KIB), Vec::new());
    while Instant::now() < until {
        if request.is_empty() || ids == Ids::Distinct {
            encode(&sample::signed(&signer, PATH, body.clone())?, &mut request)?;
        }
        let start = Instant::now();
        stream.write_all(&request).await?;
        reply.clear();
        while !is_acknowledgement(&reply)? {
            ensure!(stream.read_buf(&mut reply).await? > 0, "the server hung up");
        }
        latencies.push(start.elapsed().as_secs_f64());
    }
    Ok(latencies)
}

fn encode(sample: &Sample, wire: &mut Vec<u8>) -> Result<()> {
    wire.clear();
    write!(wire, "POST {PATH} HTTP/1.1\r\n")?;
    for (name, value) in sample.headers() {
        write!(wire, "{name}: {}\r\n", value.to_str()?)?;
    }
    wire.extend(b"\r\n");
    wire.extend_from_slice(sample.body());
    Ok(())
}

/// False while the reply is incomplete. An acknowledgement has no body.
fn is_acknowledgement(bytes: &[u8]) -> Result<bool> {
    let mut headers = [httparse::EMPTY_HEADER; 8];
    let mut reply = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(length) = reply.parse(bytes)? else { return Ok(false) };
    ensure!(reply.code == Some(200) && length == bytes.len(), "{}", bytes.escape_ascii());
    Ok(true)
}
