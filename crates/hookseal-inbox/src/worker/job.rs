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
    db::{Connection, Session, within},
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
    /// the transaction is rolled back after one second. On Postgres it is rolled back after ten
    /// seconds without a statement.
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
        let mut loan = completion.inbox.0.writer.borrow().await?;
        let result = completion.transact(loan.session(), writes).await?;
        loan.give_back();
        result
    }
}

impl Completion {
    /// The outer error means that the connection is in an unknown state.
    async fn transact<C: 'static, R>(
        &self,
        session: &mut dyn Session,
        writes: impl AsyncFnOnce(&mut C) -> Result<R, Failure>,
    ) -> Result<Result<R, Failure>, Failure> {
        let (commit_ban, connection) = (session.commit_ban(), session.connection());
        let write = async {
            let mut transaction = connection.transaction().await?;
            commit_ban.store(true, Ordering::SeqCst);
            let result = self.write(transaction.connection(), writes).await;
            commit_ban.store(false, Ordering::SeqCst);
            Ok::<_, Error>((transaction, result))
        };
        // The commit is outside the limit: giving up on it would not undo it.
        let exclusive = self.inbox.0.sql.dialect.one_writer;
        let (transaction, result) =
            if exclusive { within(EXCLUSIVE_LIMIT, write).await? } else { write.await? };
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
        let typed = (&mut *connection as &mut dyn Any).downcast_mut();
        let value = writes(typed.ok_or_else(|| self.inbox.wrong_database::<C>())?).await?;
        // The mark goes last, to lock the row for the shortest time.
        let mark = self.inbox.0.sql.complete(&[self.ticket]);
        connection.fetch(&mark).await.map_err(Error::from)?.first().ok_or(Error::LeaseLost)?;
        Ok(value)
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
