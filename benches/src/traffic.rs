//! Fills an inbox and drains it. Each function returns the seconds that one event took.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use hookseal::Verified;
use hookseal::store::Store;
use hookseal_inbox::{Failure, Job, Queue, Worker};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::sample::{self, KIB};

/// How many callers deliver at once.
pub const CALLERS: usize = 256;
/// How many jobs a worker runs at once.
pub const SLOTS: usize = 64;

/// Has `callers` tasks store `events` new events between them, each waiting for its own commit.
/// The events are verified before the clock starts.
pub async fn deliver<F: Future<Output = Result<()>> + Send>(
    events: usize,
    callers: usize,
    store: impl Fn(Verified) -> F + Clone + Send + 'static,
) -> Result<f64> {
    let mut shares = vec![Vec::new(); callers];
    for (index, delivery) in sample::deliveries(events, KIB)?.into_iter().enumerate() {
        shares[index % callers].push(delivery);
    }
    let start = Instant::now();
    let tasks = JoinSet::from_iter(shares.into_iter().map(|share| {
        let store = store.clone();
        async move {
            for delivery in share {
                store(delivery).await?;
            }
            Ok(())
        }
    }));
    tasks.join_all().await.into_iter().collect::<Result<()>>()?;
    Ok(start.elapsed().as_secs_f64() / events as f64)
}

/// Delivers to `queue` by the call that a `Receiver` makes.
pub async fn accept(queue: &Queue, events: usize, callers: usize) -> Result<f64> {
    let queue = Arc::new(queue.clone());
    deliver(events, callers, move |delivery| {
        let queue = Arc::clone(&queue);
        async move { queue.store(&delivery).await.map_err(|error| anyhow!(error)) }
    })
    .await
}

/// Runs a worker until it has handled and completed `events` jobs.
pub async fn drain<F: Future<Output = Result<(), Failure>> + Send + 'static>(
    queue: &Queue,
    events: usize,
    slots: usize,
    handler: fn(Job) -> F,
) -> Result<f64> {
    let handled = Arc::new(Semaphore::new(0));
    let counter = Arc::clone(&handled);
    let worker = Worker::new().concurrency(slots).on(queue.clone(), move |job| {
        let (work, counter) = (handler(job), Arc::clone(&counter));
        async move { work.await.inspect(|()| counter.add_permits(1)) }
    });
    let start = Instant::now();
    let run = tokio::spawn(worker.run(async move {
        drop(handled.acquire_many(events as u32).await);
    }));
    tokio::time::timeout(Duration::from_secs(120), run).await.context("jobs are left")??;
    Ok(start.elapsed().as_secs_f64() / events as f64)
}

/// The empty handler.
pub async fn ignore(job: Job) -> Result<(), Failure> {
    assert_eq!(job.body().len(), KIB);
    Ok(())
}
