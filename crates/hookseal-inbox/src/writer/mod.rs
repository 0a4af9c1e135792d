//! The one place where the inbox writes: a thread with one connection.
//!
//! Whatever is requested while it waits for one commit goes into the next, so a lone caller waits
//! for no timer and many callers share one sync.

mod admit;
mod hold;
mod link;
mod round;

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    runtime,
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch},
};

pub(crate) use self::{
    admit::Admission,
    hold::{Hold, Holder, Ticket, new_token},
    link::Loan,
};
use self::{hold::Holds, link::Line};
use crate::{
    Error,
    db::{Driver, Row, Rows, Statement},
    entry::Entry,
    sql::Sql,
};

/// The most bytes that may wait for the database. Any more are refused at once.
const BUFFER: usize = 128 << 20;
/// The least that a delivery counts for, which limits their number to 8,192.
const MIN_WEIGHT: usize = 16 << 10;

type Reply<T> = oneshot::Sender<Result<T, Error>>;

/// Only admissions come from outside. The other requests are as many as there are leases, workers
/// and operations in progress, so the channel needs no bound of its own.
enum Request {
    Admit(Admit),
    Complete(Settle),
    Release(Settle),
    Take(Take),
    Run(Statement, Reply<Rows>),
    Flush(Reply<()>),
}

struct Admit {
    entry: Entry,
    alone: bool,
    wake: Option<watch::Sender<()>>,
    holder: Option<Holder>,
    reply: Reply<Admission>,
    _room: OwnedSemaphorePermit,
}

struct Settle {
    ticket: Ticket,
    reply: Reply<()>,
}

struct Take {
    queue: Arc<str>,
    from: i64,
    limit: usize,
    holder: Holder,
    reply: Reply<Vec<Taken>>,
}

/// A job that a worker has leased, with the row that [`Sql::take_due`] gave for it.
pub(crate) struct Taken {
    pub(crate) hold: Hold,
    pub(crate) row: Box<dyn Row>,
}

#[derive(Clone)]
pub(crate) struct Writer(Arc<Handle>);

struct Handle {
    requests: mpsc::UnboundedSender<Request>,
    room: Arc<Semaphore>,
    holds: Arc<Holds>,
    line: Arc<Line>,
    runtime: runtime::Handle,
}

impl Writer {
    pub(crate) fn start(driver: Arc<dyn Driver>, sql: Sql, lease: Duration) -> Result<Self, Error> {
        let failed = |error| Error::Thread(Some(Arc::new(error)));
        let (requests, inbound) = mpsc::unbounded_channel();
        let (holds, line) = (Arc::<Holds>::default(), Arc::new(Line::new(driver)));
        let rounds = round::serve(inbound, line.clone(), sql, holds.clone(), lease / 4);
        // The runtime is built on the thread, since dropping one inside another would panic.
        let (started, start) = std::sync::mpsc::channel();
        let thread = move || match runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                let _ = started.send(Ok(runtime.handle().clone()));
                runtime.block_on(rounds);
            }
            Err(error) => drop(started.send(Err(error))),
        };
        std::thread::Builder::new().name("hookseal-inbox".into()).spawn(thread).map_err(failed)?;
        let runtime = start.recv().map_err(|_| Error::Thread(None))?.map_err(failed)?;
        let room = Arc::new(Semaphore::new(BUFFER));
        Ok(Self(Arc::new(Handle { requests, room, holds, line, runtime })))
    }

    /// Runs `task` on the writer's thread for as long as that lives.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.runtime.spawn(task);
    }

    /// Inserts `entry`, or finds out why not. A job needs `wake`, and a claim needs `holder`.
    pub(crate) async fn admit(
        &self,
        entry: Entry,
        alone: bool,
        wake: Option<watch::Sender<()>>,
        holder: Option<Holder>,
    ) -> Result<Admission, Error> {
        // The upper bound lets a body of any size in, beside the small ones.
        let weight = entry.size().clamp(MIN_WEIGHT, BUFFER / 2) as u32;
        let room = self.0.room.clone().try_acquire_many_owned(weight);
        let _room = room.map_err(|_| Error::Overloaded)?;
        self.ask(|reply| Request::Admit(Admit { entry, alone, wake, holder, reply, _room })).await
    }

    /// Leases up to `limit` jobs that fell due at or after `from`.
    pub(crate) async fn take(
        &self,
        queue: Arc<str>,
        from: i64,
        limit: usize,
        holder: Holder,
    ) -> Result<Vec<Taken>, Error> {
        self.ask(|reply| Request::Take(Take { queue, from, limit, holder, reply })).await
    }

    /// Commits one statement by itself.
    pub(crate) fn run(&self, statement: Statement) -> Answer<Rows> {
        self.ask(|reply| Request::Run(statement, reply))
    }

    /// Waits until all that was requested before has been tried.
    pub(crate) async fn flush(&self) {
        let _ = self.ask(Request::Flush).await;
    }

    /// A connection for a handler's transaction.
    pub(crate) async fn borrow(&self) -> Result<Loan<'_>, Error> {
        self.0.line.lend().await
    }

    /// Sends the request at once, whether or not the answer is awaited.
    fn ask<T>(&self, request: impl FnOnce(Reply<T>) -> Request) -> Answer<T> {
        let (reply, answer) = oneshot::channel();
        // If the thread is gone this drops `reply`, which the answer reports.
        let _ = self.0.requests.send(request(reply));
        Answer(answer)
    }
}

/// The result of a request that has been sent.
pub(crate) struct Answer<T>(oneshot::Receiver<Result<T, Error>>);

impl<T> Future for Answer<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context).map(|answer| answer.unwrap_or(Err(Error::Thread(None))))
    }
}
