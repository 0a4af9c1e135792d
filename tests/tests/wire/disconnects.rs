//! A sender that goes away at each step of a delivery.

use std::time::Duration;

use h2::Reason;
use hookseal::scheme::SignedTime;
use hookseal::{Bytes, Endpoint, EndpointBuilder, providers};
use http::Request;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::client::{Client, Wire};
use crate::rig::{Rig, together, until};

const BODY: &[u8] = br#"{"amount":1000}"#;

/// A token does not cover the body, so only the framing can show that one was cut short.
fn token_only() -> EndpointBuilder {
    Endpoint::builder(providers::GITLAB_PLAIN_TOKEN.signed_time(SignedTime::header("sent-at")))
}

/// Connects so that dropping the socket closes it in good order, or else resets it.
async fn open(rig: &Rig, resets: bool) -> TcpStream {
    let socket = TcpStream::connect(rig.addr).await.unwrap();
    if resets {
        socket.set_zero_linger().unwrap();
    }
    socket
}

/// Sends the head, and then `count` bytes once the server is waiting for them.
async fn send_part(rig: &Rig, client: &mut Client, request: &Request<Bytes>, count: usize) {
    let before = rig.heads_checked();
    client.send_head(request, BODY.len()).await;
    until("the head is checked", || rig.heads_checked() > before).await;
    client.send(&BODY[..count]).await;
    assert!(!client.is_answered_within(Duration::from_millis(20)).await);
}

/// The sender's retry must be the only delivery, and no claim of a broken attempt may block it.
async fn assert_only_the_retry_counts(rig: &Rig, request: &Request<Bytes>) {
    assert_eq!(rig.post(request).await, 200);
    rig.assert_seen(&[BODY]);
    let refusals = rig.take_refusals();
    assert!(refusals.iter().all(|it| it.status() == 400), "{refusals:?}");
}

#[test]
fn hanging_up_before_the_end_delivers_nothing() {
    together(Wire::ALL, token_only, async |rig| {
        for resets in [false, true] {
            let start =
                if rig.wire.is_http2() { "PRI * HTTP/2.0\r\n" } else { "POST / HTTP/1.1\r\nx" };
            for text in ["", start] {
                open(rig, resets).await.write_all(text.as_bytes()).await.unwrap();
            }
            let request = rig.sign(BODY);
            let all_but_the_end = BODY.len() - usize::from(Wire::DECLARED.contains(&rig.wire));
            for count in [0, 1, all_but_the_end] {
                let mut client = Client::over(open(rig, resets).await, rig.wire).await;
                send_part(rig, &mut client, &request, count).await;
            }
            assert_only_the_retry_counts(rig, &request).await;
        }
    });
}

#[test]
fn resetting_a_stream_before_the_end_delivers_nothing() {
    together(Wire::HTTP2, token_only, async |rig| {
        let mut client = rig.connect().await;
        for reason in [Reason::INTERNAL_ERROR, Reason::CANCEL, Reason::NO_ERROR] {
            let request = rig.sign(BODY);
            for count in [0, BODY.len() - 2] {
                send_part(rig, &mut client, &request, count).await;
                client.reset(reason);
            }
            // This reply shows that the server has read the resets.
            assert_eq!(client.post(&rig.sign("{}")).await, 200);
            rig.assert_seen(&[b"{}"]);
            assert_only_the_retry_counts(rig, &request).await;
        }
    });
}

#[test]
fn hanging_up_before_the_reply_loses_nothing_and_keeps_one_row() {
    together(Wire::ALL, token_only, async |rig| {
        for resets in [false, true] {
            let request = rig.sign(BODY);
            let mut client = Client::over(open(rig, resets).await, rig.wire).await;
            send_part(rig, &mut client, &request, 0).await;
            assert!(client.send(BODY).await && client.end().await);
            drop(client);
            let status = loop {
                match rig.post(&request).await {
                    // The first attempt may still hold its claim.
                    503 if rig.adapter.level() == 2 => {}
                    status => break status,
                }
            };
            assert_eq!(status, 200);
        }
        let seen = rig.take_seen();
        assert!(seen.len() >= 2 && seen.iter().all(|it| it.body() == BODY), "{seen:?}");
        if rig.adapter.level() > 1 {
            assert_eq!(rig.records().await.len(), 2);
        }
        if rig.adapter.level() == 2 {
            assert_eq!(seen.len(), 2);
        }
    });
}
