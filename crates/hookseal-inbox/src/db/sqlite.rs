//! The SQLite driver.

use std::{
    any::Any,
    fs, io,
    path::Path,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection as _, Executor, Sqlite, SqliteConnection, SqlitePool,
    pool::PoolConnection,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::{
    Connection, Dialect, Driver, Fault, Mode, Reply, Rows, Session, Statement, Transaction, Value,
    row,
};
use crate::{Error, entry::Entry};

static DIALECT: Dialect = Dialect {
    name: "SQLite",
    now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
    among_numbers: ["IN (SELECT value FROM json_each(", "))"],
    among_keys: ["IN (SELECT unhex(value) FROM json_each(", "))"],
    among_rows: ["IN (", ")"],
    skip_locked: "",
    by_due: "INDEXED BY hookseal_inbox_due",
    by_state: "INDEXED BY hookseal_inbox_by_state",
    begin: "BEGIN IMMEDIATE",
    has_migrations: "SELECT count(*) FROM sqlite_schema WHERE name = 'hookseal_migrations'",
    lock_migrations: "",
    migrations: [include_str!("../../migrations/sqlite/1.sql")],
    one_writer: true,
};

struct SqliteDriver {
    options: SqliteConnectOptions,
    pool: SqlitePool,
    /// A database in memory lasts only while some connection to it is open.
    anchor: Mutex<Option<Box<dyn Session>>>,
}

pub(super) fn from_options(
    options: SqliteConnectOptions,
    in_memory: bool,
    mode: Mode,
) -> Result<Arc<dyn Driver>, Error> {
    let path = options.get_filename();
    let prepared = match mode {
        _ if in_memory => Ok(()),
        Mode::Create => create_private(path),
        Mode::Existing => fs::metadata(path).map(drop),
    };
    prepared.map_err(|source| Error::File { path: path.into(), source: Arc::new(source) })?;
    // If the file is removed later, a new one would be empty and readable by everyone.
    let options = options.create_if_missing(false);
    Ok(from_pool(SqlitePoolOptions::new().connect_lazy_with(options), mode))
}

pub(crate) fn from_pool(pool: SqlitePool, mode: Mode) -> Arc<dyn Driver> {
    let mut options = SqliteConnectOptions::clone(&pool.connect_options())
        .synchronous(SqliteSynchronous::Full)
        // On macOS a plain fsync leaves the data in the drive's cache.
        .pragma("fullfsync", "ON")
        // Keys are random, so each insert visits another page of their index: keep 64 MiB of them.
        .pragma("cache_size", "-65536")
        .pragma("temp_store", "MEMORY")
        .pragma("journal_size_limit", "67108864")
        .busy_timeout(Duration::from_secs(2))
        .row_buffer_size(1024)
        .disable_statement_logging();
    if mode == Mode::Create {
        options = options.journal_mode(SqliteJournalMode::Wal);
    }
    Arc::new(SqliteDriver { options, pool, anchor: Mutex::default() })
}

/// SQLite would create the file readable by everyone. Its WAL takes the same permissions.
fn create_private(path: &Path) -> io::Result<()> {
    // Closing any handle on a file drops all of the process's POSIX locks on it. So an existing
    // file is never opened here, and nobody finds a new one before it is closed again.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    let mut file = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

impl Driver for SqliteDriver {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn connect(&self) -> Reply<'_, Box<dyn Session>> {
        Box::pin(async {
            let mut connection = self.options.connect().await?;
            let (abandoned, commit_ban) = (Arc::default(), Arc::default());
            let unless = |flag: &Arc<AtomicBool>| {
                let flag = flag.clone();
                move || !flag.load(Ordering::SeqCst)
            };
            let mut handle = connection.lock_handle().await?;
            handle.set_progress_handler(10_000, unless(&abandoned));
            handle.set_commit_hook(unless(&commit_ban));
            drop(handle);
            Ok(Box::new(Own { connection, abandoned, commit_ban }) as _)
        })
    }

    fn acquire(&self) -> Reply<'_, Box<dyn Session>> {
        Box::pin(async { Ok(Box::new(self.pool.acquire().await?) as _) })
    }

    fn pool(&self) -> &dyn Any {
        &self.pool
    }

    fn fault(&self, error: &sqlx::Error) -> Fault {
        const BUSY: i32 = 5;
        const LOCKED: i32 = 6;
        let Some(error) = error.as_database_error() else { return Fault::Connection };
        let code = error.code().and_then(|code| code.parse::<i32>().ok());
        // An extended result code has the primary one in its low byte.
        match code.map(|code| code & 0xff) {
            Some(BUSY | LOCKED) => Fault::Locked,
            _ => Fault::Statement,
        }
    }

    fn retire(&self, session: Box<dyn Session>) {
        *self.anchor.lock().unwrap_or_else(PoisonError::into_inner) = Some(session);
    }
}

/// A connection that stops its statement when dropped, rather than keep the database locked.
struct Own {
    connection: SqliteConnection,
    abandoned: Arc<AtomicBool>,
    commit_ban: Arc<AtomicBool>,
}

impl Drop for Own {
    fn drop(&mut self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}

impl Session for Own {
    fn connection(&mut self) -> &mut dyn Connection {
        &mut self.connection
    }

    fn commit_ban(&self) -> Arc<AtomicBool> {
        self.commit_ban.clone()
    }
}

impl Session for PoolConnection<Sqlite> {
    fn connection(&mut self) -> &mut dyn Connection {
        &mut **self
    }
}

impl Connection for SqliteConnection {
    fn fetch<'a>(&'a mut self, statement: &'a Statement) -> Reply<'a, Rows> {
        let query = sqlx::query(AssertSqlSafe(statement.sql.clone()));
        let query = statement.values.iter().fold(query, |query, value| match value {
            Value::Number(number) => query.bind(number),
            Value::Numbers(numbers) => query.bind(json(numbers.iter().copied())),
            Value::Keys(keys) => query.bind(json(keys.iter().map(const_hex::encode))),
            Value::Text(text) => query.bind(text),
            Value::Bytes(bytes) => query.bind(bytes),
        });
        Box::pin(async { query.fetch_all(self).await.map(row::boxed) })
    }

    fn insert<'a>(&'a mut self, entries: &'a [&'a Entry], lease_ms: i64) -> Reply<'a, u64> {
        // Padding to a power of two keeps the number of statements to prepare small. The padding
        // is rows of NULLs, which are passed over.
        let padded = entries.len().next_power_of_two();
        let rows = ",(?,?,?,?,?,?,?,?)".repeat(padded);
        let (rows, now) = (&rows[1..], DIALECT.now);
        let sql = format!(
            "INSERT INTO hookseal_inbox (state, attempts, received_at, due_at,
                 key, queue, lease, event_id, event_type, tenant, headers, body)
             SELECT iif(column3 IS NULL, 'waiting', 'claimed'), column3 IS NOT NULL,
                 {now}, {now} + iif(column3 IS NULL, 0, ?), *
             FROM (VALUES {rows}) WHERE column1 IS NOT NULL
             ON CONFLICT (key) DO NOTHING"
        );
        let mut query = sqlx::query(AssertSqlSafe(sql)).bind(lease_ms);
        for entry in entries {
            query = query
                .bind(&entry.key[..])
                .bind(entry.queue.clone())
                .bind(entry.lease)
                .bind(&entry.event_id)
                .bind(&entry.event_type)
                .bind(&entry.tenant)
                .bind(&entry.headers)
                .bind(entry.body.as_deref());
        }
        for _ in 0..8 * (padded - entries.len()) {
            query = query.bind(None::<i64>);
        }
        Box::pin(async { Ok(query.execute(self).await?.rows_affected()) })
    }

    fn script(&mut self, sql: &'static str) -> Reply<'_, ()> {
        Box::pin(async move { self.execute(sql).await.map(drop) })
    }

    fn transaction(&mut self) -> Reply<'_, Box<dyn Transaction + '_>> {
        Box::pin(async { Ok(Box::new(self.begin_with(DIALECT.begin).await?) as _) })
    }
}

fn json(items: impl Iterator<Item = impl Into<serde_json::Value>>) -> String {
    serde_json::Value::from_iter(items).to_string()
}
