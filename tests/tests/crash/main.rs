//! Kills real receivers while they accept and handle events, and then checks that each acknowledged
//! event has exactly one business row.
//!
//! The ignored tests use default settings, so each waits out a 20 s lease. The Postgres one starts
//! and crashes a cluster of its own.

#![cfg(unix)]

mod cluster;
mod receiver;
mod senders;

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use cluster::Cluster;
use hookseal::Timestamp;
use hookseal_inbox::{Filter, Inbox, Record, State, sqlx};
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
    let runtime = tokio::runtime::Runtime::new().unwrap();
    // For each job, the time of the last crash after which it was found leased.
    let mut leased = HashMap::new();
    std::thread::scope(|scope| {
        senders.start(scope, &replicas);
        // Crashes follow the senders' progress, so that they land mid-flight on any machine.
        for kill in 1..=KILLS {
            senders.wait_for(kill, KILLS + 1);
            let crashed_at = Timestamp::now();
            replicas[kill % replicas.len()].kill_and_restart();
            if kill == KILLS / 2 {
                crash_server();
            }
            let running = runtime.block_on(records(url, State::Running));
            leased.extend(running.iter().map(|record| (record.id, crashed_at)));
        }
    });
    assert!(senders.all_acknowledged(), "the receivers stopped answering");

    runtime.block_on(async {
        let inbox = Inbox::open_existing(url).await.unwrap();
        let deadline = Instant::now() + Duration::from_secs(240);
        loop {
            let stats = inbox.stats().await.unwrap().remove(0);
            if stats.count(State::Waiting) + stats.count(State::Running) == 0 {
                break;
            }
            assert!(Instant::now() < deadline, "never finished: {stats:?}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }

        // However long the backlog takes on this machine, an interrupted job does not wait for it.
        let done = records(url, State::Done).await;
        let delays = Vec::from_iter(done.iter().filter(|it| was_interrupted_once(it)).filter_map(
            |record| Some(leased.get(&record.id)?.duration_until(record.due_at).as_secs_f64()),
        ));
        let longest = delays.iter().copied().fold(0.0, f64::max);
        println!("{} interrupted jobs were done within {longest:.1} s of a crash", delays.len());
        assert!(longest <= 30.0, "work resumed too late");
        assert!(!delays.is_empty() || mode == Mode::AcknowledgeEarly, "no kill interrupted a job");

        let rows = count(&inbox, "SELECT count(*) FROM document_log").await;
        let distinct = count(&inbox, "SELECT count(DISTINCT event_id) FROM document_log").await;
        Outcome { lost: events as i64 - distinct, repeated: rows - distinct }
    })
}

/// Closes the database again, so that recovering it after a kill is left to the receiver.
async fn records(url: &str, state: State) -> Vec<Record> {
    let inbox = Inbox::open_existing(url).await.unwrap();
    inbox.list(&Filter::new().state(state), usize::MAX).await.unwrap()
}

fn was_interrupted_once(record: &Record) -> bool {
    record.attempts == 2 && record.last_error.as_ref().is_some_and(|it| it.contains("died"))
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
