//! Takes due jobs from the inbox and hands them to handlers.

mod attempt;
mod failure;
mod job;
mod rescue;
mod retry;

use std::{collections::VecDeque, convert::Infallible, fmt, sync::Arc, time::Duration};

use futures_util::future::select_all;
use tokio::{
    sync::{Semaphore, watch},
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};

use self::{
    attempt::{Limits, Runner},
    rescue::{Outage, rescue},
    retry::Retry,
};
pub use self::{failure::Failure, job::Job};
use crate::{Error, Queue, error::chain, options::bounded};

/// Runs the jobs of the queues that it has handlers for, and leaves all others alone.
///
/// A handler that returns `Ok` completes its job. One that fails, panics or runs out of time is
/// tried again later, and after the last attempt the job stays as a dead letter. So does an event
/// that does not decode. Any number of workers may serve one queue.
///
/// ```
/// use std::time::Duration;
/// use hookseal_inbox::{Job, Queue, Worker};
///
/// # async fn work(live: Queue, sandbox: Queue, shutdown: impl Future<Output = ()>) {
/// Worker::new()
///     .concurrency(4)
///     .attempt_timeout(Duration::from_secs(30))
///     .on(live, |job: Job| async move {
///         println!("{} bytes", job.body().len());
///         Ok(())
///     })
///     .on(sandbox, |_| async { Ok(()) })
///     .run(shutdown)
///     .await;
/// # }
/// ```
#[must_use = "a worker does nothing until it is run"]
pub struct Worker {
    sources: VecDeque<Source>,
    concurrency: usize,
    limits: Limits,
    poll_interval: Duration,
    shutdown_grace: Duration,
}

struct Source {
    runner: Arc<Runner>,
    /// Marked as changed whenever the queue may have a due job.
    ready: watch::Receiver<()>,
    /// After an error, the queue is left alone until the next poll.
    failed: bool,
    /// Each poll also looks for leases that have run out.
    rescue_due: bool,
    outage: Outage,
    /// Where the search for due jobs starts. Postgres leaves an index entry behind for each job
    /// taken, and a long backlog would have every search step over all of them. Each poll starts
    /// from the beginning again, for rows that were locked or not yet committed.
    from: i64,
}

impl Default for Worker {
    fn default() -> Self {
        Self {
            sources: VecDeque::new(),
            concurrency: 16,
            limits: Limits { timeout: Duration::from_secs(5 * 60), retry: Retry::default() },
            poll_interval: Duration::from_secs(1),
            shutdown_grace: Duration::from_secs(20),
        }
    }
}

impl Worker {
    /// A worker with the default settings and no handlers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `handler` for each job in `queue`.
    ///
    /// # Panics
    ///
    /// If this worker has a handler for the queue already: each job would reach only one of them.
    #[track_caller]
    pub fn on<T, H, F>(mut self, queue: Queue<T>, handler: H) -> Self
    where
        T: 'static,
        H: Fn(Job<T>) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let ready = queue.wake.subscribe();
        let served = self.sources.iter().any(|source| source.ready.same_channel(&ready));
        assert!(!served, "the worker has a handler for the queue `{}` already", queue.name);
        let (inbox, name) = (queue.inbox.clone(), queue.name.clone());
        let runner = Arc::new(Runner { inbox, queue: name, route: Box::new((queue, handler)) });
        self.sources.push_back(Source {
            runner,
            ready,
            failed: false,
            rescue_due: false,
            outage: Outage::default(),
            from: i64::MIN,
        });
        self
    }

    /// How many jobs may run at once, over all queues: 16, and from 1 to 10,000.
    pub fn concurrency(mut self, jobs: usize) -> Self {
        self.concurrency = jobs.clamp(1, 10_000);
        self
    }

    /// How long an attempt may take before the handler is dropped and has failed: 5 minutes.
    pub fn attempt_timeout(mut self, limit: Duration) -> Self {
        self.limits.timeout = bounded(limit);
        self
    }

    /// How many attempts a job gets: 27, which at the default backoff last about three days.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.limits.retry.max_attempts = attempts.max(1);
        self
    }

    /// The wait after the first failure, which doubles up to `longest`: 2 s and 6 hours.
    ///
    /// Each wait is cut by up to a quarter at random.
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        (self.limits.retry.first, self.limits.retry.longest) = (first, bounded(longest));
        self
    }

    /// How often to look for retries, expired leases and jobs from other processes: every second.
    ///
    /// A job that is stored through the same [`Inbox`](crate::Inbox) starts at once.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.poll_interval = bounded(interval).max(Duration::from_millis(1));
        self
    }

    /// How long running jobs may go on after the signal to shut down: 20 s.
    ///
    /// Their handlers are then dropped, and the jobs wait again without having used an attempt.
    pub fn shutdown_grace(mut self, grace: Duration) -> Self {
        self.shutdown_grace = grace;
        self
    }

    /// Works until `shutdown` resolves, then waits for the jobs that are running.
    ///
    /// Each job is a task on the current tokio runtime. Errors from the database are logged, and
    /// the worker carries on when it is back.
    pub async fn run(mut self, shutdown: impl Future<Output = ()>) {
        let mut jobs = JoinSet::new();
        tokio::select! {
            biased;
            () = shutdown => {}
            never = self.dispatch(&mut jobs) => match never {},
        }
        let finished = async { while jobs.join_next().await.is_some() {} };
        if timeout(self.shutdown_grace, finished).await.is_err() {
            jobs.shutdown().await;
        }
        for source in &self.sources {
            source.runner.inbox.0.writer.flush().await;
        }
    }

    async fn dispatch(&mut self, jobs: &mut JoinSet<()>) -> Infallible {
        let slots = Arc::new(Semaphore::new(self.concurrency));
        let mut poll_at = Instant::now();
        loop {
            drop(slots.acquire().await);
            let source = self.next_ready(&mut poll_at).await;
            // Handlers that are about to end free their slots in time to share this commit.
            tokio::task::yield_now().await;
            while jobs.try_join_next().is_some() {}
            self.sources[source].serve(&slots, self.limits, jobs).await;
        }
    }

    /// Waits for a queue that may have work. Queues take turns, so that none starves the others.
    async fn next_ready(&mut self, poll_at: &mut Instant) -> usize {
        loop {
            if *poll_at <= Instant::now() {
                *poll_at = Instant::now() + self.poll_interval;
                for source in &mut self.sources {
                    (source.failed, source.rescue_due, source.from) = (false, true, i64::MIN);
                    source.ready.mark_changed();
                }
            }
            let sources = self.sources.iter_mut().enumerate().filter(|(_, source)| !source.failed);
            let signals = Vec::from_iter(sources.map(|(index, source)| {
                Box::pin(async move { (index, source.ready.changed().await).0 })
            }));
            let any = !signals.is_empty();
            let ready = tokio::select! {
                biased;
                index = async { select_all(signals).await.0 }, if any => index,
                () = sleep_until(*poll_at) => continue,
            };
            self.sources.rotate_left(ready + 1);
            return self.sources.len() - 1;
        }
    }
}

impl Source {
    async fn serve(&mut self, slots: &Arc<Semaphore>, limits: Limits, jobs: &mut JoinSet<()>) {
        let started = Instant::now().into_std();
        let rescued = if std::mem::take(&mut self.rescue_due) && !self.outage.is_recent() {
            rescue(&self.runner, limits.retry).await
        } else {
            Ok(())
        };
        // A row that cannot be rescued does not hold up the others.
        let taken = self.start_jobs(slots, limits, jobs).await;
        self.failed = taken.is_err();
        self.outage.note(started, self.failed, self.runner.inbox.0.options.lease);
        if let Err(error) = taken.and(rescued) {
            let queue = &*self.runner.queue;
            tracing::warn!(queue, error = ?chain(&error), "could not take jobs");
        }
    }

    /// Leases as many jobs as there are free slots, and no more.
    async fn start_jobs(
        &mut self,
        slots: &Arc<Semaphore>,
        limits: Limits,
        jobs: &mut JoinSet<()>,
    ) -> Result<(), Error> {
        let free = Vec::from_iter(std::iter::from_fn(|| slots.clone().try_acquire_owned().ok()));
        let Runner { inbox, queue, .. } = &*self.runner;
        let writer = &inbox.0.writer;
        // A handler that blocks its thread cannot be timed out, but its lease can be let go.
        let holder = writer.holder(limits.timeout);
        let taken = writer.take(queue.clone(), self.from, free.len(), holder).await?;
        if taken.len() == free.len() {
            self.ready.mark_changed();
        }
        for (job, slot) in taken.into_iter().zip(free) {
            // No job is due before it was received, and the earliest were taken first.
            self.from = job.row.number(3).map_or(self.from, |at| at.max(self.from));
            jobs.spawn(self.runner.clone().run(job, limits, slot));
        }
        Ok(())
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field(
                "queues",
                &Vec::from_iter(self.sources.iter().map(|source| &source.runner.queue)),
            )
            .field("concurrency", &self.concurrency)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
