//! Looking after an inbox: counting, listing, replaying, deleting and pruning.

mod filter;
pub(crate) mod prune;
mod record;

use std::time::{Duration, Instant};

use self::filter::Pages;
pub(crate) use self::record::{attempts, timestamp};
pub use self::{
    filter::Filter,
    record::{Details, QueueStats, Record, State},
};
use crate::{
    Error, Inbox,
    db::{Rows, Statement, within},
    entry,
    sql::Sql,
};

/// The most rows that one statement changes, so that deliveries get their turn in between.
const BATCH: usize = 256;
const READ_LIMIT: Duration = Duration::from_secs(60);

type Change = fn(Sql, Vec<i64>, Option<State>) -> Statement;

impl Inbox {
    /// Counts the events of each queue that has any, in order of name.
    pub async fn stats(&self) -> Result<Vec<QueueStats>, Error> {
        let now = self.0.sql.dialect.now;
        let counts = State::ALL.iter().map(|state| {
            format!("(SELECT count(*) FROM hookseal_inbox WHERE queue = $1 AND state = '{state}')")
        });
        let sql = format!(
            "SELECT {}, {now} - (SELECT min(received_at) FROM hookseal_inbox
                 WHERE queue = $1 AND state = 'waiting')",
            Vec::from_iter(counts).join(", ")
        );
        let mut stats = Vec::new();
        for queue in self.stored_queues().await? {
            for row in self.read(&Statement::new(&*sql, [queue.as_str().into()])).await? {
                let counts = State::ALL.iter().enumerate();
                let counts = counts.map(|(i, &state)| Ok((state, row.number(i)?.unsigned_abs())));
                let age = row.optional_number(State::ALL.len())?;
                stats.push(QueueStats {
                    queue: queue.clone(),
                    oldest_waiting: age.map(|ms| Duration::from_millis(ms.max(0).unsigned_abs())),
                    counts: counts.collect::<Result<_, Error>>()?,
                });
            }
        }
        Ok(stats)
    }

    /// Up to `limit` of the records that `filter` chooses, newest first.
    ///
    /// ```
    /// use hookseal_inbox::{Filter, Inbox, State};
    ///
    /// # async fn list() -> Result<(), hookseal_inbox::Error> {
    /// let inbox = Inbox::open_existing("webhooks.db").await?;
    /// for record in inbox.list(&Filter::new().state(State::Dead), 50).await? {
    ///     println!("{} {:?} {:?}", record.id, record.event_id, record.last_error);
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn list(&self, filter: &Filter, limit: usize) -> Result<Vec<Record>, Error> {
        Pages::new(self, filter).await?.next(limit).await
    }

    /// The record with this number, with its headers and body.
    pub async fn show(&self, id: i64) -> Result<Details, Error> {
        let sql =
            format!("SELECT {}, headers, body FROM hookseal_inbox WHERE id = $1", Record::COLUMNS);
        let row = self.read(&Statement::new(sql, [id.into()])).await?.pop();
        let row = row.ok_or(Error::NotFound(id))?;
        Ok(Details {
            record: Record::read(&*row)?,
            headers: entry::headers(row.text(11)?.as_deref())?,
            body: row.bytes(12)?.map(Into::into),
        })
    }

    /// Makes a job due now, with all its attempts before it.
    ///
    /// This is for dead letters and for jobs that wait for a retry. A job that is done runs again,
    /// and so do the writes of its [`complete_with`](crate::Job::complete_with).
    pub async fn replay(&self, id: i64) -> Result<(), Error> {
        if self.change(Sql::replay, vec![id], None).await? == 1 {
            return Ok(());
        }
        Err(self.record(id).await?.body_len.map_or(Error::NoBody(id), |_| Error::Busy))
    }

    /// Replays and counts the records that `filter` chooses, except those that have no body or
    /// that a handler is working on. Unless the filter names a state, it chooses dead letters.
    pub async fn replay_all(&self, filter: &Filter) -> Result<u64, Error> {
        self.change_all(Sql::replay, filter).await
    }

    /// Drops a record's body and headers, so that it never runs. Its id is kept like that of a
    /// finished event, so a resend is skipped too.
    pub async fn delete(&self, id: i64) -> Result<(), Error> {
        let deleted = self.change(Sql::delete, vec![id], None).await? == 1
            || self.record(id).await?.state == State::Deleted;
        if deleted { Ok(()) } else { Err(Error::Busy) }
    }

    /// Deletes and counts the records that `filter` chooses, except those that a handler is
    /// working on. Unless the filter names a state, it chooses dead letters.
    pub async fn delete_all(&self, filter: &Filter) -> Result<u64, Error> {
        self.change_all(Sql::delete, filter).await
    }

    async fn change_all(&self, change: Change, filter: &Filter) -> Result<u64, Error> {
        let filter = &filter.clone().state(filter.state.unwrap_or(State::Dead));
        let (mut pages, mut changed) = (Pages::new(self, filter).await?, 0);
        loop {
            let ids = Vec::from_iter(pages.next(BATCH).await?.iter().map(|record| record.id));
            if ids.is_empty() {
                return Ok(changed);
            }
            changed += self.change(change, ids, filter.state).await?;
        }
    }

    async fn change(
        &self,
        change: Change,
        ids: Vec<i64>,
        state: Option<State>,
    ) -> Result<u64, Error> {
        let rows = self.write_politely(change(self.0.sql, ids, state)).await?;
        for row in &rows {
            if let Some((_, wake)) = self.queues().get(&*row.text(0)?.unwrap_or_default()) {
                wake.send_replace(());
            }
        }
        Ok(rows.len() as u64)
    }

    /// SQLite grants its lock to whoever asks while it is free, so a long run of batches would
    /// shut out a receiver in another process. Each batch is followed by a pause as long.
    async fn write_politely(&self, statement: Statement) -> Result<Rows, Error> {
        let started = Instant::now();
        let rows = self.0.writer.run(statement).await?;
        if self.0.sql.dialect.one_writer && rows.len() == BATCH {
            tokio::time::sleep(started.elapsed()).await;
        }
        Ok(rows)
    }

    async fn record(&self, id: i64) -> Result<Record, Error> {
        let sql = format!("SELECT {} FROM hookseal_inbox WHERE id = $1", Record::COLUMNS);
        let row = self.read(&Statement::new(sql, [id.into()])).await?.pop();
        Record::read(&*row.ok_or(Error::NotFound(id))?)
    }

    /// Hops through the index from each name to the next, where `DISTINCT` would read all of it.
    async fn stored_queues(&self) -> Result<Vec<String>, Error> {
        let sql = "WITH RECURSIVE queues (name) AS (
                SELECT min(queue) FROM hookseal_inbox
                UNION ALL
                SELECT (SELECT min(queue) FROM hookseal_inbox WHERE queue > name)
                FROM queues WHERE name IS NOT NULL
            ) SELECT name FROM queues";
        let rows = self.read(&Statement::new(sql, [])).await?;
        Ok(rows.iter().filter_map(|row| row.text(0).transpose()).collect::<Result<_, _>>()?)
    }

    /// Reads on the pool, so that a long search never holds up the writer.
    async fn read(&self, statement: &Statement) -> Result<Rows, Error> {
        within(READ_LIMIT, async {
            let mut session = self.0.driver.acquire().await?;
            let rows = session.connection().fetch(statement).await?;
            session.finish();
            Ok(rows)
        })
        .await
    }
}
