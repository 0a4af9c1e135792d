//! Kills real receivers while they accept and handle events, and then checks that each acknowledged
//! event has exactly one business row.
//!
//! The ignored tests use default settings, so each waits out a 20 s lease. The Postgres one starts
//! and crashes a cluster of its own.

#![cfg(unix)]

mod cluster;
mod receiver;
mod senders;

use std::time::{Duration, Instant};

use cluster::Cluster;
use hookseal_inbox::{Inbox, State, sqlx};
use receiver::{Mode, Replica};
use senders::Senders;

const KILLS: usize = 8;

#[test]
fn sqlite_loses_nothing_with_a_short_lease() {
    receiver::serve_if_child();
    assert_eq!(on_sqlite(1000, Mode::ShortLease), Outcome { lost: 0, repeated: 0 });
}

#[test]
fn acknowledging_before_the_commit_is_caught() {
    receiver::serve_if_child();
    assert_ne!(on_sqlite(500, Mode::AcknowledgeEarly).lost, 0);
}

#[test]
#[ignore = "takes most of a minute"]
fn sqlite_loses_nothing() {
    receiver::serve_if_child();
    assert_eq!(on_sqlite(5000, Mode::Defaults), Outcome { lost: 0, repeated: 0 });
}

#[test]
#[ignore = "needs Postgres: starts a cluster of its own with .ci/postgres"]
fn postgres_loses_nothing() {
    receiver::serve_if_child();
    let cluster = Cluster::start();
    let outcome = crash(&cluster.url, 2, 5000, Mode::Defaults, || cluster.crash());
    assert_eq!(outcome, Outcome { lost: 0, repeated: 0 });
}

#[derive(Debug, PartialEq)]
struct Outcome {
    lost: i64,
    repeated: i64,
}

fn on_sqlite(events: usize, mode: Mode) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    crash(folder.path().join("inbox.db").to_str().unwrap(), 1, events, mode, || {})
}

fn crash(
    url: &str,
    replicas: usize,
    events: usize,
    mode: Mode,
    crash_server: impl Fn(),
) -> Outcome {
    let replicas = Vec::from_iter((0..replicas).map(|_| Replica::start(url, mode)));
    let senders = Senders::new(events);
    let mut last_crash = Instant::now();
    std::thread::scope(|scope| {
        senders.start(scope, &replicas);
        // Crashes follow the senders' progress, so that they land mid-flight on any machine.
        for kill in 1..=KILLS {
            senders.wait_for(kill, KILLS + 1);
            last_crash = Instant::now();
            replicas[kill % replicas.len()].kill_and_restart();
            if kill == KILLS / 2 {
                crash_server();
            }
        }
    });
    assert!(senders.all_acknowledged(), "the receivers stopped answering");

    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let inbox = Inbox::open_existing(url).await.unwrap();
        let (mut done, mut deadline) = (0, last_crash + Duration::from_secs(30));
        loop {
            let stats = inbox.stats().await.unwrap().remove(0);
            if stats.count(State::Waiting) + stats.count(State::Running) == 0 {
                break;
            }
            // A slow machine may still be working through the backlog, but it must not be idle.
            if stats.count(State::Done) > std::mem::replace(&mut done, stats.count(State::Done)) {
                deadline = deadline.max(Instant::now() + Duration::from_secs(3));
            }
            assert!(Instant::now() < deadline, "not resumed: {stats:?}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let resumed = count(&inbox, "SELECT count(*) FROM hookseal_inbox WHERE attempts > 1").await;
        println!("{resumed} jobs resumed; all done {:?} after the last kill", last_crash.elapsed());
        assert!(resumed > 0 || mode == Mode::AcknowledgeEarly, "no kill interrupted a job");

        let rows = count(&inbox, "SELECT count(*) FROM document_log").await;
        let distinct = count(&inbox, "SELECT count(DISTINCT event_id) FROM document_log").await;
        Outcome { lost: events as i64 - distinct, repeated: rows - distinct }
    })
}

async fn count(inbox: &Inbox, sql: &'static str) -> i64 {
    match inbox.pool::<sqlx::Sqlite>() {
        Ok(pool) => sqlx::query_scalar(sql).fetch_one(&pool).await.unwrap(),
        Err(_) => {
            let pool = inbox.pool::<sqlx::Postgres>().unwrap();
            sqlx::query_scalar(sql).fetch_one(&pool).await.unwrap()
        }
    }
}
