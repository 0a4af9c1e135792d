//! The little that the inbox asks of a database. Each driver supplies connections, one insert and
//! a few phrases of SQL; every decision is made outside this module.

pub(crate) mod migrate;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
mod row;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;
mod url;

use std::{
    any::Any,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use hookseal::store::BoxFuture;

pub(crate) use self::{
    row::{Row, Rows},
    url::{Mode, from_url},
};
use crate::{
    Error,
    entry::{Entry, Key},
};

pub(crate) type Reply<'a, T> = BoxFuture<'a, sqlx::Result<T>>;

/// Where the databases' SQL differs.
#[derive(Debug)]
pub(crate) struct Dialect {
    pub(crate) name: &'static str,
    /// Milliseconds since 1970 by the database's clock, constant within a statement.
    pub(crate) now: &'static str,
    /// Around a parameter or a subquery: the test for being among the values that it holds.
    pub(crate) among_numbers: [&'static str; 2],
    pub(crate) among_keys: [&'static str; 2],
    pub(crate) among_rows: [&'static str; 2],
    /// After a `SELECT`: takes the rows for this statement, and passes over those that others have.
    pub(crate) skip_locked: &'static str,
    /// After the table's name: makes the search use the index of due jobs, or that by state.
    pub(crate) by_due: &'static str,
    pub(crate) by_state: &'static str,
    pub(crate) begin: &'static str,
    /// Counts 1 if the table of migrations exists.
    pub(crate) has_migrations: &'static str,
    /// Makes other processes that want to migrate wait for this transaction.
    pub(crate) lock_migrations: &'static str,
    pub(crate) migrations: [&'static str; migrate::FORMAT],
    /// Whether an open transaction stops every other writer.
    pub(crate) one_writer: bool,
}

pub(crate) trait Driver: Send + Sync {
    fn dialect(&self) -> &'static Dialect;
    /// A new connection, outside the pool, whose commits are synced.
    fn connect(&self) -> Reply<'_, Box<dyn Session>>;
    /// A connection from the pool.
    fn acquire(&self) -> Reply<'_, Box<dyn Session>>;
    fn pool(&self) -> &dyn Any;
    fn fault(&self, error: &sqlx::Error) -> Fault;
    /// Takes the connection that migrated the database.
    fn retire(&self, _session: Box<dyn Session>) {}
}

/// Whom to blame for a failed statement, which decides what is worth trying next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    /// Perhaps one of its rows: try them one by one.
    Statement,
    /// This connection: try a new one.
    Connection,
    /// Another process, which holds the whole database: try later.
    Locked,
}

/// Owns a connection. Dropping it abandons the connection, with whatever it was doing.
pub(crate) trait Session: Send {
    fn connection(&mut self) -> &mut dyn Connection;
    /// While this is set, nothing commits. It is for SQLite, which rolls a transaction back after
    /// some errors and then commits each further statement by itself.
    fn commit_ban(&self) -> Arc<AtomicBool> {
        Arc::default()
    }
    /// Ends the use of a connection that is idle and in good order.
    fn finish(self: Box<Self>) {}
}

pub(crate) trait Connection: Any + Send {
    fn fetch<'a>(&'a mut self, statement: &'a Statement) -> Reply<'a, Rows>;
    /// Inserts the entries whose keys are new, in order, and counts them.
    fn insert<'a>(&'a mut self, entries: &'a [&'a Entry], lease_ms: i64) -> Reply<'a, u64>;
    fn script(&mut self, sql: &'static str) -> Reply<'_, ()>;
    fn transaction(&mut self) -> Reply<'_, Box<dyn Transaction + '_>>;
}

pub(crate) trait Transaction: Send {
    fn connection(&mut self) -> &mut dyn Connection;
    fn end<'a>(self: Box<Self>, commit: bool) -> Reply<'a, ()>
    where
        Self: 'a;
}

impl<DB: sqlx::Database<Connection: Connection>> Transaction for sqlx::Transaction<'_, DB> {
    fn connection(&mut self) -> &mut dyn Connection {
        &mut **self
    }

    fn end<'a>(self: Box<Self>, commit: bool) -> Reply<'a, ()>
    where
        Self: 'a,
    {
        Box::pin(async move { if commit { self.commit().await } else { self.rollback().await } })
    }
}

/// SQL that holds no outside text, and the values of its parameters.
pub(crate) struct Statement {
    pub(crate) sql: Arc<str>,
    pub(crate) values: Vec<Value>,
}

impl Statement {
    pub(crate) fn new(sql: impl Into<Arc<str>>, values: impl Into<Vec<Value>>) -> Self {
        Self { sql: sql.into(), values: values.into() }
    }
}

pub(crate) enum Value {
    Number(i64),
    Numbers(Vec<i64>),
    Keys(Vec<Key>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.to_owned()))
    }
}

/// Gives up on `work` after `limit`.
pub(crate) async fn within<T, E: From<Error>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(Error::Timeout(limit).into()))
}
