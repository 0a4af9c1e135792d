//! Runs one leased job and records how it ended.

use std::{
    any::Any,
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::FutureExt;
use hookseal::store::BoxFuture;
use tokio::sync::OwnedSemaphorePermit;
use tracing::Instrument;

use super::{Failure, Job, job::Completion, retry::Retry};
use crate::{
    Error, Inbox, Queue,
    db::Row,
    entry,
    error::chain,
    operations::{attempts, timestamp},
    writer::{Hold, Taken},
};

/// A queue with its handler, whatever the event's type.
pub(super) trait Route: Send + Sync {
    /// Decodes the row and calls the handler.
    fn handle(&self, row: Box<dyn Row>, attempt: u32, completion: Arc<Completion>) -> Handling<'_>;
}

type Handling<'a> = BoxFuture<'a, Result<(), Failure>>;

impl<T, H, F> Route for (Queue<T>, H)
where
    T: 'static,
    H: Fn(Job<T>) -> F + Send + Sync,
    F: Future<Output = Result<(), Failure>> + Send,
{
    fn handle(&self, row: Box<dyn Row>, attempt: u32, completion: Arc<Completion>) -> Handling<'_> {
        let (queue, handler) = self;
        let start = move || {
            let headers = entry::headers(row.text(5)?.as_deref()).map_err(Failure::permanent)?;
            let (tenant, body) = (entry::tenant(&*row, 4)?, row.bytes(6)?.unwrap_or_default());
            let received_at = timestamp(row.number(3)?)?;
            let delivery = queue.endpoint.restore(&headers, body, tenant.as_deref());
            let event = queue.endpoint.decode(&delivery).map_err(Failure::permanent)?;
            Ok::<_, Failure>(handler(Job { event, delivery, attempt, received_at, completion }))
        };
        Box::pin(async {
            let handling = start()?;
            handling.await
        })
    }
}

pub(super) struct Runner {
    pub(super) inbox: Inbox,
    pub(super) queue: Arc<str>,
    pub(super) route: Box<dyn Route>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub(super) timeout: Duration,
    pub(super) retry: Retry,
}

impl Runner {
    pub(super) async fn run(
        self: Arc<Self>,
        job: Taken,
        limits: Limits,
        slot: OwnedSemaphorePermit,
    ) {
        let attempt = attempts(&*job.row, 2).unwrap_or(u32::MAX);
        let record = job.hold.ticket().id;
        let span = tracing::info_span!("job", queue = &*self.queue, record, attempt);
        async {
            let completion = Arc::new(Completion {
                inbox: self.inbox.clone(),
                ticket: job.hold.ticket(),
                begun: false.into(),
                committed: false.into(),
            });
            let result = self.call(job.row, attempt, limits.timeout, &completion).await;
            if completion.committed.load(Ordering::SeqCst) {
                if let Err(failure) = result {
                    tracing::warn!(error = ?failure.to_string(), "failed after completing its job");
                }
                return job.hold.forget();
            }
            let recorded = self.record(job.hold, result, limits.retry.after(attempt));
            // The request is on its way, so the lease on the next job is taken after this one ends.
            drop(slot);
            if let Err(error) = recorded.await {
                tracing::warn!(error = ?chain(&error), "could not record how the job ended");
            }
        }
        .instrument(span)
        .await;
    }

    async fn call(
        &self,
        row: Box<dyn Row>,
        attempt: u32,
        timeout: Duration,
        completion: &Arc<Completion>,
    ) -> Result<(), Failure> {
        let handling = self.route.handle(row, attempt, completion.clone());
        match tokio::time::timeout(timeout, AssertUnwindSafe(handling).catch_unwind()).await {
            Err(_) => return Err(format!("the handler took more than {timeout:?}").into()),
            Ok(Err(panic)) => return Err(format!("the handler panicked: {}", text(&*panic)).into()),
            Ok(Ok(result)) => result?,
        }
        if completion.begun.load(Ordering::SeqCst) && !completion.committed.load(Ordering::SeqCst) {
            return Err("the handler returned `Ok` although `complete_with` did not commit".into());
        }
        Ok(())
    }

    fn record(
        &self,
        hold: Hold,
        result: Result<(), Failure>,
        retry_in: Option<Duration>,
    ) -> impl Future<Output = Result<(), Error>> {
        let Err(failure) = result else { return hold.complete().left_future() };
        let (error, retry_in) = (failure.to_string(), retry_in.filter(|_| !failure.is_permanent()));
        match retry_in {
            Some(retry_in) => tracing::warn!(?error, ?retry_in, "the job failed"),
            None => tracing::error!(?error, "the job failed for good and is a dead letter"),
        }
        let fail = self.inbox.0.sql.fail(hold.ticket(), &error, retry_in);
        let failed = hold.end_with(fail);
        failed.map(|rows| rows?.first().map(drop).ok_or(Error::LeaseLost)).right_future()
    }
}

fn text(panic: &(dyn Any + Send)) -> &str {
    let formatted = || panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or_else(formatted).unwrap_or("(no message)")
}
