//! Opening an inbox, and the state that its handles share.

use std::{
    any::type_name,
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use hookseal::Endpoint;
use tokio::sync::watch;

use crate::{
    Error, Options, Queue,
    db::{self, Driver, Mode, migrate},
    operations::prune,
    sql::Sql,
    writer::Writer,
};

/// A database that holds webhook events. Open it once and clone it.
///
/// It writes from a thread of its own, which ends with the last clone, queue and job, so it can be
/// used from any number of tokio runtimes.
#[derive(Clone)]
pub struct Inbox(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) sql: Sql,
    pub(crate) options: Options,
    pub(crate) writer: Writer,
    queues: Mutex<Queues>,
}

/// The queues that this process has named, each with its provider and the signal that wakes its
/// workers.
type Queues = HashMap<Arc<str>, (&'static str, watch::Sender<()>)>;

impl Inbox {
    /// Opens the inbox at `url` with the default [`Options`], and creates or migrates its tables.
    ///
    /// | `url` | Database |
    /// | --- | --- |
    /// | `webhooks.db`, `sqlite:webhooks.db` | a SQLite file, created for its owner's eyes only |
    /// | `:memory:`, `sqlite::memory:` | a new SQLite database in memory, for tests |
    /// | `postgres://…`, `postgresql://…` | an existing Postgres database |
    pub async fn open(url: impl AsRef<str>) -> Result<Self, Error> {
        Options::new().open(url).await
    }

    /// Opens an inbox to look after it. Nothing is created, migrated or pruned in the background.
    pub async fn open_existing(url: impl AsRef<str>) -> Result<Self, Error> {
        let driver = db::from_url(url.as_ref(), Mode::Existing)?;
        migrate::check(&*driver).await?;
        Self::start(driver, Options::new())
    }

    pub(crate) async fn create(driver: Arc<dyn Driver>, options: Options) -> Result<Self, Error> {
        migrate::run(&*driver).await?;
        let inbox = Self::start(driver, options)?;
        inbox.0.writer.spawn(prune::regularly(Arc::downgrade(&inbox.0), options.keep_finished));
        Ok(inbox)
    }

    fn start(driver: Arc<dyn Driver>, options: Options) -> Result<Self, Error> {
        let sql = Sql::new(driver.dialect(), options);
        let writer = Writer::start(driver.clone(), sql, options.lease)?;
        Ok(Self(Arc::new(Shared { driver, sql, options, writer, queues: Mutex::default() })))
    }

    /// Puts `endpoint` under `name`, which sets its event ids and its jobs apart from all others.
    ///
    /// Give each subscription its own name, such as `onesign-live` and `onesign-sandbox`, and keep
    /// it: under a new name, old events are no longer known. A name has 1 to 100 ASCII letters,
    /// digits and `-_.:/`. One that this inbox has given to another provider is refused.
    pub fn queue<T>(&self, name: &str, endpoint: Endpoint<T>) -> Result<Queue<T>, Error> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:/".contains(&byte);
        if !(1..=100).contains(&name.len()) || !name.bytes().all(allowed) {
            return Err(Error::QueueName(name.to_owned()));
        }
        let name = Arc::<str>::from(name);
        let provider = endpoint.scheme().name();
        let first = (provider, watch::Sender::default());
        let (owner, wake) = self.queues().entry(name.clone()).or_insert(first).clone();
        if owner != provider {
            return Err(Error::QueueTaken(name.to_string()));
        }
        Ok(Queue::new(self.clone(), name, endpoint, wake))
    }

    /// A pool on the inbox's database, for your own tables: yours, if you opened the inbox with one.
    ///
    /// `DB` is `sqlx::Sqlite` or `sqlx::Postgres`, and the wrong one is an error.
    pub fn pool<DB: sqlx::Database>(&self) -> Result<sqlx::Pool<DB>, Error> {
        let pool = self.0.driver.pool().downcast_ref().cloned();
        pool.ok_or_else(|| self.wrong_database::<sqlx::Pool<DB>>())
    }

    pub(crate) fn wrong_database<Asked>(&self) -> Error {
        Error::WrongDatabase { asked: type_name::<Asked>(), actual: self.0.driver.dialect().name }
    }

    pub(crate) fn queues(&self) -> MutexGuard<'_, Queues> {
        self.0.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Inbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inbox")
            .field("database", &self.0.driver.dialect().name)
            .field("options", &self.0.options)
            .finish_non_exhaustive()
    }
}
