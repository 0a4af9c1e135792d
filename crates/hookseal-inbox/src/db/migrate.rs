//! Brings the inbox's tables to the current format. The record of that is a table of our own, so
//! the application's migrations and ours never meet.

use std::time::Duration;

use super::{Connection, Dialect, Driver, Fault, Session, Statement, within};
use crate::Error;

/// The number of the last migration.
pub(crate) const FORMAT: usize = 1;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// Applies the migrations that are missing, each in one transaction with its version.
pub(crate) async fn run(driver: &dyn Driver) -> Result<(), Error> {
    let dialect = driver.dialect();
    let mut session = within(CONNECT_LIMIT, connect(driver)).await?;
    // Looking first lets a role that may not change tables start on a database that is up to date.
    let mut found = within(CONNECT_LIMIT, format(session.connection(), dialect)).await?;
    while found < FORMAT as i64 {
        found = step(session.connection(), dialect).await?;
    }
    driver.retire(session);

    let pooled = within(CONNECT_LIMIT, async {
        let mut session = driver.acquire().await?;
        let found = format(session.connection(), dialect).await?;
        session.finish();
        Ok::<_, Error>(found)
    });
    match pooled.await? {
        0 => Err(Error::PoolElsewhere),
        found => supported(found),
    }
}

/// Checks, without writing, that there is an inbox in the current format.
pub(crate) async fn check(driver: &dyn Driver) -> Result<(), Error> {
    let found = async { format(connect(driver).await?.connection(), driver.dialect()).await };
    supported(within(CONNECT_LIMIT, found).await?)
}

fn supported(found: i64) -> Result<(), Error> {
    match found {
        0 => Err(Error::NoInbox),
        found if found == FORMAT as i64 => Ok(()),
        found => Err(Error::Format { found, supported: FORMAT as i64 }),
    }
}

/// SQLite does not wait for its lock when two processes switch a new file to WAL mode at once.
async fn connect(driver: &dyn Driver) -> Result<Box<dyn Session>, Error> {
    loop {
        match driver.connect().await {
            Err(error) if driver.fault(&error) == Fault::Locked => {}
            connected => return Ok(connected?),
        }
        tokio::time::sleep(Duration::from_millis(rand::random_range(5..50))).await;
    }
}

/// Applies the next migration, unless another process just did. Returns the format reached.
async fn step(connection: &mut dyn Connection, dialect: &Dialect) -> Result<i64, Error> {
    const VERSIONS: &str =
        "CREATE TABLE IF NOT EXISTS hookseal_migrations (version BIGINT PRIMARY KEY)";
    const RECORD: &str = "INSERT INTO hookseal_migrations (version) VALUES ($1)";

    let mut transaction = connection.transaction().await?;
    let connection = transaction.connection();
    connection.script(dialect.lock_migrations).await?;
    connection.script(VERSIONS).await?;
    let mut found = format(connection, dialect).await?;
    if let Some(migration) = dialect.migrations.get(found as usize) {
        found += 1;
        connection.script(migration).await?;
        connection.fetch(&Statement::new(RECORD, [found.into()])).await?;
    }
    transaction.end(true).await?;
    Ok(found)
}

async fn format(connection: &mut dyn Connection, dialect: &Dialect) -> Result<i64, Error> {
    if number(connection, dialect.has_migrations).await? == 0 {
        return Ok(0);
    }
    number(
        connection,
        "SELECT coalesce(max(version), 0) FROM hookseal_migrations WHERE version > 0",
    )
    .await
}

async fn number(connection: &mut dyn Connection, sql: &str) -> Result<i64, Error> {
    let rows = connection.fetch(&Statement::new(sql, [])).await?;
    Ok(rows.first().ok_or(sqlx::Error::RowNotFound)?.number(0)?)
}
