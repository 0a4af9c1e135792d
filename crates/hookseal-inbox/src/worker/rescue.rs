//! Puts back the jobs of workers that have died.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;

use super::{attempt::Runner, retry::Retry};
use crate::{Error, operations::attempts, writer::Ticket};

const INTERRUPTED: &str = "the lease ran out: the process died, stalled or lost the database";
const BATCH: usize = 256;

/// Up to this attempt, an interrupted job gets its old place in the queue. After that it may be
/// what kills the process, so it backs off, and the jitter parts it from those that ran beside it.
const RESUMED_AT_ONCE: u32 = 3;

/// Ends the attempts whose leases have run out. Their tokens make it safe for workers to race.
pub(super) async fn rescue(runner: &Runner, retry: Retry) -> Result<(), Error> {
    let (sql, writer) = (runner.inbox.0.sql, &runner.inbox.0.writer);
    loop {
        let expired = writer.run(sql.expired(&runner.queue, BATCH)).await?;
        let (mut resumed, mut statements) = (Vec::new(), Vec::new());
        for row in &expired {
            let ticket = Ticket { id: row.number(0)?, token: row.number(1)? };
            let attempt = attempts(&**row, 2)?;
            let retry_in = retry.after(attempt);
            let (queue, record) = (&*runner.queue, ticket.id);
            match retry_in {
                Some(_) => tracing::warn!(queue, record, attempt, "{INTERRUPTED}"),
                None => tracing::error!(queue, record, attempt, "{INTERRUPTED}; a dead letter"),
            }
            if retry_in.is_some() && attempt <= RESUMED_AT_ONCE {
                resumed.push(ticket);
            } else {
                statements.push(sql.fail(ticket, INTERRUPTED, retry_in));
            }
        }
        if !resumed.is_empty() {
            statements.push(sql.resume(&resumed, INTERRUPTED));
        }
        try_join_all(statements.into_iter().map(|statement| writer.run(statement))).await?;
        if expired.len() < BATCH {
            return Ok(());
        }
    }
}

/// While the database is away, the leases of live workers run out too. They get time to renew.
#[derive(Default)]
pub(super) struct Outage {
    since: Option<Instant>,
    respite_until: Option<Instant>,
}

impl Outage {
    /// Notes how a request to the database that began at `started` has ended.
    pub(super) fn note(&mut self, started: Instant, failed: bool, lease: Duration) {
        self.since = failed.then(|| self.since.unwrap_or(started));
        if self.since.is_some_and(|since| since.elapsed() > lease / 2) {
            self.respite_until = Some(Instant::now() + lease / 2);
        }
    }

    pub(super) fn is_recent(&self) -> bool {
        self.respite_until.is_some_and(|until| Instant::now() < until)
    }
}
