//! What a handler is given, and the transaction in which it can finish.

use std::{
    any::Any,
    fmt,
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hookseal::{Delivery, Raw, Timestamp};

use super::Failure;
use crate::{
    Error, Inbox,
    db::{Connection, within},
    writer::Ticket,
};

/// How long a handler's transaction may keep senders waiting, where there is only one writer.
const EXCLUSIVE_LIMIT: Duration = Duration::from_secs(1);

/// One attempt at a stored event. It derefs to the [`Delivery`], for `id()`, `body()` and the rest.
pub struct Job<T = Raw> {
    pub(super) event: T,
    pub(super) delivery: Delivery,
    pub(super) attempt: u32,
    pub(super) received_at: Timestamp,
    pub(super) completion: Arc<Completion>,
}

/// What the job and its worker share.
pub(super) struct Completion {
    pub(super) inbox: Inbox,
    pub(super) ticket: Ticket,
    pub(super) begun: AtomicBool,
    pub(super) committed: AtomicBool,
}

impl<T> Job<T> {
    /// The decoded event.
    pub fn event(&self) -> &T {
        &self.event
    }

    /// The decoded event, owned.
    pub fn into_event(self) -> T {
        self.event
    }

    /// Which attempt this is, from 1. A crash counts as one.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// When the inbox first saw the event. To order events, use their own `event_time()`.
    pub fn received_at(&self) -> Timestamp {
        self.received_at
    }

    /// Runs `writes` and completes the job in one transaction, so that they happen exactly once.
    ///
    /// If `writes` fails or the lease has been lost, everything is rolled back. The job is then
    /// not completed, even if the handler goes on to return `Ok`.
    ///
    /// Name the connection's type: `SqliteConnection` or `PgConnection`, as the inbox has it. Do
    /// slow work first, and use only `tx` inside. On SQLite nothing else can write meanwhile, so
    /// the transaction is rolled back after one second.
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")] mod example {
    /// use hookseal_inbox::{Failure, Job, sqlx};
    ///
    /// async fn handle(job: Job) -> Result<(), Failure> {
    ///     job.complete_with(async |tx: &mut sqlx::SqliteConnection| {
    ///         sqlx::query("INSERT INTO document_log (event_id) VALUES ($1)")
    ///             .bind(job.id())
    ///             .execute(&mut *tx)
    ///             .await?;
    ///         Ok(())
    ///     })
    ///     .await
    /// }
    /// # }
    /// ```
    pub async fn complete_with<C: sqlx::Connection + 'static, R>(
        &self,
        writes: impl AsyncFnOnce(&mut C) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        let completion = &*self.completion;
        completion.begun.store(true, Ordering::SeqCst);
        let inbox = &completion.inbox.0;
        let mut loan = inbox.writer.borrow().await?;
        let transact = completion.transact(loan.connection(), writes);
        let result = if inbox.sql.dialect.one_writer {
            within(EXCLUSIVE_LIMIT, transact).await?
        } else {
            transact.await?
        };
        loan.give_back();
        result
    }
}

impl Completion {
    /// The outer error means that the connection is in an unknown state.
    async fn transact<C: 'static, R>(
        &self,
        connection: &mut dyn Connection,
        writes: impl AsyncFnOnce(&mut C) -> Result<R, Failure>,
    ) -> Result<Result<R, Failure>, Failure> {
        let mut transaction = connection.transaction().await.map_err(Error::from)?;
        let result = self.write(transaction.connection(), writes).await;
        match (transaction.end(result.is_ok()).await, result) {
            (Ok(()), result) => {
                self.committed.fetch_or(result.is_ok(), Ordering::SeqCst);
                Ok(result)
            }
            (Err(_), Err(first)) => Err(first),
            (Err(error), Ok(_)) => Err(Error::from(error).into()),
        }
    }

    async fn write<C: 'static, R>(
        &self,
        connection: &mut dyn Connection,
        writes: impl AsyncFnOnce(&mut C) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        // SQLite can abort a transaction and carry on outside it, so the mark goes first, where an
        // abort undoes it. On Postgres it goes last, to lock the row for the shortest time.
        let mark_first = self.inbox.0.sql.dialect.one_writer;
        if mark_first {
            self.mark_done(connection).await?;
        }
        let typed = (&mut *connection as &mut dyn Any).downcast_mut();
        let value = writes(typed.ok_or_else(|| self.inbox.wrong_database::<C>())?).await?;
        if !mark_first {
            self.mark_done(connection).await?;
        }
        Ok(value)
    }

    async fn mark_done(&self, connection: &mut dyn Connection) -> Result<(), Error> {
        let marked = self.inbox.0.sql.complete_in_transaction(self.ticket);
        if connection.fetch(&marked).await?.is_empty() { Err(Error::LeaseLost) } else { Ok(()) }
    }
}

impl<T> Deref for Job<T> {
    type Target = Delivery;

    fn deref(&self) -> &Delivery {
        &self.delivery
    }
}

impl<T: fmt::Debug> fmt::Debug for Job<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("record", &self.completion.ticket.id)
            .field("attempt", &self.attempt)
            .field("event", &self.event)
            .finish_non_exhaustive()
    }
}
