//! A refused HTTP/1.1 client cannot keep its connection by never finishing its body.

use std::time::Duration;

use crate::client::Wire;
use crate::rig::{standard, together};

#[test]
fn a_stalled_upload_loses_its_connection_after_the_408() {
    let impatient = || standard().body_timeout(Duration::from_millis(100));
    together(Wire::HTTP1, impatient, async |rig| {
        let mut client = rig.begin(&rig.sign("{}")).await;
        assert_eq!(client.status().await, 408);
        assert!(client.is_answered_within(Duration::from_secs(10)).await, "still open");
        assert!(client.try_reply().await.is_none());
    });
}

#[test]
fn an_unsigned_drip_loses_its_connection_after_the_401() {
    together(Wire::HTTP1, standard, async |rig| {
        let mut client = rig.connect().await;
        client.send_head(&http::Request::default(), 1000).await;
        assert_eq!(client.status().await, 401);
        let mut sent = 0;
        while client.send(b" ").await {
            sent += 1;
            assert!(sent < 100, "still open after 10 seconds");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    });
}
