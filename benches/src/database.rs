//! Scratch inboxes, and the plain SQL that they are compared with.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookseal::{Delivery, Timestamp, onesign};
use hookseal_inbox::sqlx::postgres::{PgConnection, PgPool, PgPoolOptions};
use hookseal_inbox::sqlx::sqlite::{SqliteConnectOptions, SqlitePool, SqlitePoolOptions};
use hookseal_inbox::sqlx::{self, AssertSqlSafe, Connection};
use hookseal_inbox::{Inbox, Queue, State};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::sample::{self, KIB, SECRET};

/// The queue that the benchmarks fill and serve.
pub const QUEUE: &str = "bench";

/// A database that the inbox runs on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    /// A file beside the benchmark's executable, since the system's temporary folder may be memory.
    Sqlite,
    /// A schema of its own in the database that `DATABASE_URL` names.
    Postgres,
}

impl Engine {
    /// Both of them.
    pub const ALL: [Self; 2] = [Self::Sqlite, Self::Postgres];

    /// Its part of a row's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Postgres => "postgres",
        }
    }

    /// Whether `row` can run on it. If not, this says so.
    pub fn can_run(self, row: &str) -> bool {
        let is_there = self == Self::Sqlite || postgres_url().is_some();
        if !is_there {
            println!("{row}: not run (DATABASE_URL names no Postgres database)");
        }
        is_there
    }
}

fn postgres_url() -> Option<String> {
    std::env::var("DATABASE_URL").ok().filter(|url| url.starts_with("postgres"))
}

/// An empty inbox with default options, removed on drop.
#[derive(Debug)]
pub struct Scratch {
    /// Where it is.
    pub url: String,
    /// The inbox.
    pub inbox: Inbox,
    /// Its queue [`QUEUE`], which decodes nothing.
    pub queue: Queue,
    /// The same table, without hookseal.
    pub direct: Direct,
    _place: Place,
}

impl Scratch {
    /// Also creates `document_log`, a table of the application's.
    pub async fn new(engine: Engine) -> Result<Self> {
        let (place, url) = Place::new(engine).await?;
        let (inbox, queue) = open(&url).await?;
        let direct = Direct::connect(engine, &url).await?;
        direct.execute("CREATE TABLE document_log (event_id TEXT)").await?;
        Ok(Self { url, inbox, queue, direct, _place: place })
    }

    /// How many events of [`QUEUE`] are in `state`.
    pub async fn count(&self, state: State) -> Result<u64> {
        let stats = self.inbox.stats().await?;
        Ok(stats.iter().filter(|it| it.queue == QUEUE).map(|it| it.count(state)).sum())
    }
}

/// Opens the inbox at `url` and its queue [`QUEUE`].
pub async fn open(url: &str) -> Result<(Inbox, Queue)> {
    let inbox = Inbox::open(url).await?;
    let queue = inbox.queue(QUEUE, onesign::endpoint(SECRET)?.raw())?;
    Ok((inbox, queue))
}

#[derive(Debug)]
enum Place {
    Folder { _removed_on_drop: TempDir },
    Schema { server: String, name: String },
}

impl Place {
    async fn new(engine: Engine) -> Result<(Self, String)> {
        if engine == Engine::Sqlite {
            let folder = TempDir::new_in(std::env::current_exe()?.with_file_name(""))?;
            let url = format!("sqlite:{}", folder.path().join("inbox.db").display());
            return Ok((Self::Folder { _removed_on_drop: folder }, url));
        }
        let server = postgres_url().context("DATABASE_URL is not set")?;
        let name = format!("hookseal_bench_{}", Timestamp::now().as_nanosecond());
        administer(&server, format!("CREATE SCHEMA {name}")).await?;
        let joint = if server.contains('?') { '&' } else { '?' };
        let url = format!("{server}{joint}options[search_path]={name}");
        Ok((Self::Schema { server, name }, url))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let Self::Schema { server, name } = self else { return };
        let remove = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(administer(server, format!("DROP SCHEMA {name} CASCADE")))
        };
        // This thread may be inside a runtime, where it cannot start another.
        if !matches!(std::thread::scope(|scope| scope.spawn(remove).join()), Ok(Ok(()))) {
            eprintln!("could not drop the schema {name}");
        }
    }
}

async fn administer(server: &str, sql: String) -> Result<()> {
    let mut connection = PgConnection::connect(server).await?;
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    Ok(connection.close().await?)
}

/// What an application would do by itself with sqlx: one synced statement for each step.
#[derive(Debug, Clone)]
pub enum Direct {
    /// One connection, since several writers are slower.
    Sqlite(SqlitePool),
    /// Up to 32 connections.
    Postgres(PgPool),
}

/// The two pools have the same methods and no common type.
macro_rules! on_pool {
    ($direct:expr, |$pool:ident| $body:expr) => {
        match $direct {
            Direct::Sqlite($pool) => $body,
            Direct::Postgres($pool) => $body,
        }
    };
}

impl Direct {
    async fn connect(engine: Engine, url: &str) -> Result<Self> {
        Ok(match engine {
            Engine::Sqlite => {
                // The inbox's own settings. WAL mode belongs to the file.
                let options = SqliteConnectOptions::from_str(url)?
                    .pragma("synchronous", "FULL")
                    .pragma("fullfsync", "ON")
                    .pragma("cache_size", "-65536");
                let pool = SqlitePoolOptions::new().max_connections(1).test_before_acquire(false);
                Self::Sqlite(pool.connect_with(options).await?)
            }
            Engine::Postgres => {
                let pool = PgPoolOptions::new().max_connections(32).test_before_acquire(false);
                Self::Postgres(pool.connect(url).await?)
            }
        })
    }

    /// Runs statements that have no parameters.
    pub async fn execute(&self, sql: &'static str) -> Result<()> {
        Ok(on_pool!(self, |pool| sqlx::raw_sql(sql).execute(pool).await.map(drop))?)
    }

    /// Stores a new event, and returns its row's id.
    pub async fn insert(&self, delivery: &Delivery) -> Result<i64> {
        let sql = "INSERT INTO hookseal_inbox (key, queue, state, attempts, received_at, due_at,
                event_id, event_type, headers, body)
            VALUES ($1, $2, 'waiting', 0, $3, $3, $4, $5, $6, $7)
            ON CONFLICT (key) DO NOTHING RETURNING id";
        let key = Sha256::digest(delivery.id().context("no id")?);
        let ids: Vec<i64> = on_pool!(self, |pool| {
            sqlx::query_scalar(sql)
                .bind(&key[..])
                .bind(QUEUE)
                .bind(now())
                .bind(delivery.id())
                .bind(delivery.event_type())
                .bind(headers_json(delivery)?)
                .bind(&delivery.body()[..])
                // SQLite commits after the last row, so `fetch_one` would return too early.
                .fetch_all(pool)
                .await?
        });
        ids.first().copied().context("a duplicate")
    }

    /// Claims the oldest due job, reads it, and returns its row's id.
    pub async fn claim(&self) -> Result<i64> {
        let (index, lock) = match self {
            Self::Sqlite(_) => ("INDEXED BY hookseal_inbox_due", ""),
            Self::Postgres(_) => ("", "FOR UPDATE SKIP LOCKED"),
        };
        let sql = format!(
            "UPDATE hookseal_inbox
             SET state = 'running', attempts = attempts + 1, due_at = $2 + 20000, lease = id
             WHERE id = (SELECT id FROM hookseal_inbox {index}
                 WHERE queue = $1 AND (state = 'waiting' OR state = 'running') AND due_at <= $2
                 ORDER BY due_at LIMIT 1 {lock})
             RETURNING id, headers, body"
        );
        let jobs: Vec<(i64, String, Vec<u8>)> = on_pool!(self, |pool| {
            sqlx::query_as(AssertSqlSafe(sql)).bind(QUEUE).bind(now() + 1).fetch_all(pool).await?
        });
        Ok(jobs.first().context("no job is due")?.0)
    }

    /// Marks a row as done.
    pub async fn complete(&self, id: i64) -> Result<()> {
        let sql =
            "UPDATE hookseal_inbox SET state = 'done', due_at = $2, lease = NULL WHERE id = $1";
        let changed = on_pool!(self, |pool| {
            sqlx::query(sql).bind(id).bind(now()).execute(pool).await?.rows_affected()
        });
        ensure!(changed == 1, "row {id} is not there");
        Ok(())
    }

    /// Reads one body by its row's id.
    pub async fn body(&self, id: i64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT body FROM hookseal_inbox WHERE id = $1";
        Ok(on_pool!(self, |pool| sqlx::query_scalar(sql).bind(id).fetch_one(pool).await?))
    }

    /// Adds rows of 1 KiB in bulk. They arrived an hour ago, and are named `<state>_<number>`.
    pub async fn seed(
        &self,
        queue: &str,
        state: State,
        rows: usize,
        due_in: Duration,
    ) -> Result<()> {
        const STEP: usize = 50_000;
        let key = match self {
            Self::Sqlite(_) => "randomblob(32)",
            Self::Postgres(_) => "sha256(uuid_send(gen_random_uuid()))",
        };
        let sql = format!(
            "WITH RECURSIVE numbers (n) AS (SELECT $1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $2)
             INSERT INTO hookseal_inbox (key, queue, state, attempts, received_at, due_at,
                 event_id, event_type, headers, body)
             SELECT {key}, $3, $4, 1, $5 - 3600000 + n, $5 + $6, $4 || '_' || n, $7, $8, $9
             FROM numbers"
        );
        let delivery = sample::deliveries(1, KIB)?.remove(0);
        for first in (1..=rows).step_by(STEP) {
            on_pool!(self, |pool| {
                sqlx::query(AssertSqlSafe(sql.as_str()))
                    .bind(first as i64)
                    .bind(rows.min(first + STEP - 1) as i64)
                    .bind(queue)
                    .bind(state.name())
                    .bind(now())
                    .bind(due_in.as_millis() as i64)
                    .bind(delivery.event_type())
                    .bind(headers_json(&delivery)?)
                    .bind(&delivery.body()[..])
                    .execute(pool)
                    .await
                    .map(drop)?
            });
        }
        self.settle().await
    }

    /// Does the upkeep that a table which grew slowly would have had by now.
    pub async fn settle(&self) -> Result<()> {
        self.execute(match self {
            Self::Sqlite(_) => "PRAGMA wal_checkpoint(TRUNCATE)",
            Self::Postgres(_) => "VACUUM ANALYZE hookseal_inbox",
        })
        .await
    }
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

fn headers_json(delivery: &Delivery) -> Result<String> {
    Ok(serde_json::to_string(&Vec::from_iter(delivery.headers()))?)
}
