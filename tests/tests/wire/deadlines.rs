//! The whole body has one deadline.

use std::time::{Duration, Instant};

use hookseal::EndpointBuilder;

use crate::client::Wire;
use crate::rig::{standard, together};

const DEADLINE: Duration = Duration::from_millis(500);

fn impatient() -> EndpointBuilder {
    standard().body_timeout(DEADLINE)
}

#[test]
fn a_slow_drip_gets_408_at_the_deadline() {
    together(Wire::ALL, impatient, async |rig| {
        // A timer that restarted with each byte would let all of this in, after 10 seconds.
        let request = rig.sign(vec![b' '; 200]);
        let start = Instant::now();
        let mut client = rig.begin(&request).await;
        let mut sent = 0;
        while !client.is_answered_within(DEADLINE / 10).await {
            assert!(sent < 100, "still open after ten times the deadline");
            client.send(b" ").await;
            sent += 1;
        }
        assert!(start.elapsed() >= DEADLINE, "refused after only {:?}", start.elapsed());
        assert_eq!(client.status().await, 408);
        rig.assert_seen(&[]);
    });
}

#[test]
fn a_stalled_upload_gets_408() {
    together(Wire::ALL, impatient, async |rig| {
        let mut client = rig.begin(&rig.sign("{}")).await;
        assert_eq!(client.status().await, 408);
        rig.assert_seen(&[]);
    });
}
