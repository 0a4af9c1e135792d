//! The Postgres driver.

use std::{any::Any, sync::Arc};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection as _, Executor, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgDatabaseError, PgPoolOptions, PgSeverity},
};

use super::{
    Connection, Dialect, Driver, Fault, Reply, Rows, Session, Statement, Transaction, Value, row,
};
use crate::entry::Entry;

static DIALECT: Dialect = Dialect {
    name: "Postgres",
    now: "(date_part('epoch', statement_timestamp()) * 1000)::bigint",
    among_numbers: ["= ANY(", ")"],
    among_keys: ["= ANY(", ")"],
    among_rows: ["= ANY(ARRAY(", "))"],
    skip_locked: "FOR UPDATE SKIP LOCKED",
    by_due: "",
    by_state: "",
    // If the process stalls or its machine vanishes, the server frees the rows for a successor.
    begin: "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'",
    has_migrations: "SELECT count(to_regclass('hookseal_migrations'))",
    // The lock's number is "hookseal" in ASCII.
    lock_migrations: "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '60s';
        SELECT pg_advisory_xact_lock(x'686f6f6b7365616c'::bigint)",
    migrations: [include_str!("../../migrations/postgres/1.sql")],
    one_writer: false,
};

/// Settings of the inbox's own connection.
///
/// A queue goes from empty to huge faster than statistics follow, and a plan made for the empty
/// table would scan the huge one. So the planner is left no choice but the indexes.
const SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '4s';
    SET lock_timeout = '500ms';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_sort = off;
    SET jit = off";

struct PostgresDriver(PgPool);

pub(super) fn from_options(options: PgConnectOptions) -> Arc<dyn Driver> {
    from_pool(PgPoolOptions::new().connect_lazy_with(options))
}

pub(crate) fn from_pool(pool: PgPool) -> Arc<dyn Driver> {
    Arc::new(PostgresDriver(pool))
}

impl Driver for PostgresDriver {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn connect(&self) -> Reply<'_, Box<dyn Session>> {
        Box::pin(async {
            // Read each time, so that credentials swapped on the pool reach this connection too.
            let options = PgConnectOptions::clone(&self.0.connect_options());
            let mut connection = options.disable_statement_logging().connect().await?;
            connection.script(SETTINGS).await?;
            Ok(Box::new(connection) as _)
        })
    }

    fn acquire(&self) -> Reply<'_, Box<dyn Session>> {
        Box::pin(async {
            Ok(Box::new(Pooled { connection: self.0.acquire().await?, finished: false }) as _)
        })
    }

    fn pool(&self) -> &dyn Any {
        &self.0
    }

    fn fault(&self, error: &sqlx::Error) -> Fault {
        // After a failover the old primary may live on as a standby, which refuses to write.
        const READ_ONLY: &str = "25006";
        let error = error.as_database_error().and_then(|e| e.try_downcast_ref::<PgDatabaseError>());
        match error {
            Some(error) if error.severity() == PgSeverity::Error && error.code() != READ_ONLY => {
                Fault::Statement
            }
            _ => Fault::Connection,
        }
    }
}

impl Session for PgConnection {
    fn connection(&mut self) -> &mut dyn Connection {
        self
    }
}

/// Closes a connection that is dropped mid-statement. The pool would wait for it without end.
struct Pooled {
    connection: PoolConnection<Postgres>,
    finished: bool,
}

impl Session for Pooled {
    fn connection(&mut self) -> &mut dyn Connection {
        &mut *self.connection
    }

    fn finish(mut self: Box<Self>) {
        self.finished = true;
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        if !self.finished {
            self.connection.close_on_drop();
        }
    }
}

impl Connection for PgConnection {
    fn fetch<'a>(&'a mut self, statement: &'a Statement) -> Reply<'a, Rows> {
        let query = sqlx::query(AssertSqlSafe(statement.sql.clone()));
        let query = statement.values.iter().fold(query, |query, value| match value {
            Value::Number(number) => query.bind(number),
            Value::Numbers(numbers) => query.bind(numbers),
            Value::Keys(keys) => query.bind(keys),
            Value::Text(text) => query.bind(text),
            Value::Bytes(bytes) => query.bind(bytes),
        });
        Box::pin(async { query.fetch_all(self).await.map(row::boxed) })
    }

    fn insert<'a>(&'a mut self, entries: &'a [&'a Entry], lease_ms: i64) -> Reply<'a, u64> {
        fn column<'a, T>(entries: &[&'a Entry], field: impl Fn(&'a Entry) -> T) -> Vec<T> {
            entries.iter().copied().map(field).collect()
        }
        let now = DIALECT.now;
        let sql = format!(
            "INSERT INTO hookseal_inbox (state, attempts, received_at, due_at,
                 key, queue, lease, event_id, event_type, tenant, headers, body)
             SELECT CASE WHEN lease IS NULL THEN 'waiting' ELSE 'claimed' END,
                 (lease IS NOT NULL)::int,
                 {now}, {now} + CASE WHEN lease IS NULL THEN 0 ELSE $1 END, *
             FROM (SELECT unnest($2), unnest($3), unnest($4) AS lease, unnest($5), unnest($6),
                 unnest($7), unnest($8), unnest($9)) AS entries
             ON CONFLICT (key) DO NOTHING"
        );
        let query = sqlx::query(AssertSqlSafe(sql))
            .bind(lease_ms)
            .bind(column(entries, |entry| &entry.key[..]))
            .bind(column(entries, |entry| &*entry.queue))
            .bind(column(entries, |entry| entry.lease))
            .bind(column(entries, |entry| entry.event_id.as_deref()))
            .bind(column(entries, |entry| entry.event_type.as_deref()))
            .bind(column(entries, |entry| entry.tenant.as_deref()))
            .bind(column(entries, |entry| entry.headers.as_deref()))
            .bind(column(entries, |entry| entry.body.as_deref()));
        Box::pin(async { Ok(query.execute(self).await?.rows_affected()) })
    }

    fn script(&mut self, sql: &'static str) -> Reply<'_, ()> {
        Box::pin(async move { self.execute(sql).await.map(drop) })
    }

    fn transaction(&mut self) -> Reply<'_, Box<dyn Transaction + '_>> {
        Box::pin(async { Ok(Box::new(self.begin_with(DIALECT.begin).await?) as _) })
    }
}
