//! Every statement that changes a row's state, written once for both databases.
//!
//! `due_at` is the next attempt of a waiting row, the end of the lease of a leased one, and the
//! time of the last change of any other.
//!
//! On Postgres these cannot deadlock between replicas. Each commits by itself; inserts take their
//! keys in sorted order and lock no existing row; and an update of several rows either skips
//! locked ones or touches only those whose leases it holds. Two that meet over expired leases are
//! parted by the lock timeout.

use std::time::Duration;

use crate::{
    Options, State,
    db::{Dialect, Statement, Value},
    entry::{Entry, Key, storable},
    options::bounded,
    writer::Ticket,
};

#[derive(Clone, Copy)]
pub(crate) struct Sql {
    pub(crate) dialect: &'static Dialect,
    pub(crate) lease_ms: i64,
    drop_finished_bodies: bool,
}

pub(crate) fn millis(period: Duration) -> i64 {
    bounded(period).as_millis() as i64
}

impl Sql {
    pub(crate) fn new(dialect: &'static Dialect, options: Options) -> Self {
        let drop_finished_bodies = options.drop_finished_bodies;
        Self { dialect, lease_ms: millis(options.lease), drop_finished_bodies }
    }

    /// The condition that no handler holds the row.
    fn unheld(self) -> String {
        format!("(lease IS NULL OR due_at <= {})", self.dialect.now)
    }

    /// Gives `key, id, state, lease` and 1 if no handler holds the row.
    pub(crate) fn look_up(self, keys: Vec<Key>) -> Statement {
        let ([among, end], unheld) = (self.dialect.among_keys, self.unheld());
        let sql = format!(
            "SELECT key, id, state, lease, CAST(CASE WHEN {unheld} THEN 1 ELSE 0 END AS BIGINT)
             FROM hookseal_inbox WHERE key {among}$1{end}"
        );
        Statement::new(sql, [Value::Keys(keys)])
    }

    /// Makes a fresh job of a dead letter or an abandoned claim. Gives a row if it did.
    pub(crate) fn refill(self, id: i64, entry: &Entry) -> Statement {
        let (now, unheld) = (self.dialect.now, self.unheld());
        let sql = format!(
            "UPDATE hookseal_inbox
             SET state = 'waiting', attempts = 0, due_at = {now}, lease = NULL, headers = $2, body = $3
             WHERE id = $1 AND state IN ('claimed', 'dead') AND {unheld} RETURNING id"
        );
        let body = entry.body.as_deref().map(Vec::from);
        Statement::new(sql, [id.into(), Value::Text(entry.headers.clone()), Value::Bytes(body)])
    }

    /// Leases an abandoned claim, or a dead letter, which stays one unless it is completed.
    pub(crate) fn take_over(self, ticket: Ticket) -> Statement {
        let (now, unheld) = (self.dialect.now, self.unheld());
        let sql = format!(
            "UPDATE hookseal_inbox SET attempts = attempts + 1, due_at = {now} + $3, lease = $2
             WHERE id = $1 AND state IN ('claimed', 'dead') AND {unheld} RETURNING id"
        );
        Statement::new(sql, [ticket.id.into(), ticket.token.into(), self.lease_ms.into()])
    }

    /// Leases jobs that fell due at or after `from`, the earliest first, each under its own token.
    ///
    /// Gives `id, lease, attempts, received_at, tenant, headers, body`.
    pub(crate) fn take_due(self, queue: &str, from: i64, limit: usize, token: i64) -> Statement {
        let Dialect { now, by_due, skip_locked, among_rows: [among, end], .. } = self.dialect;
        let sql = format!(
            "UPDATE hookseal_inbox
             SET state = 'running', attempts = attempts + 1, due_at = {now} + $4, lease = $3 + id
             WHERE id {among}SELECT id FROM hookseal_inbox {by_due}
                 WHERE queue = $1 AND state = 'waiting' AND due_at BETWEEN $5 AND {now}
                 ORDER BY due_at LIMIT $2 {skip_locked}{end}
             RETURNING id, lease, attempts, received_at, tenant, headers, body"
        );
        let limit = limit as i64;
        let values = [queue.into(), limit.into(), token.into(), self.lease_ms.into(), from.into()];
        Statement::new(sql, values)
    }

    /// Gives `id, lease, attempts` for running jobs whose leases have run out. It goes by state,
    /// since the index of due jobs would have it read the whole backlog.
    pub(crate) fn expired(self, queue: &str, limit: usize) -> Statement {
        let Dialect { now, by_state, .. } = self.dialect;
        let sql = format!(
            "SELECT id, lease, attempts FROM hookseal_inbox {by_state}
             WHERE queue = $1 AND state = 'running' AND due_at <= {now}
             ORDER BY received_at LIMIT $2"
        );
        Statement::new(sql, [queue.into(), (limit as i64).into()])
    }

    /// Makes interrupted jobs due ahead of all that was received after them.
    pub(crate) fn resume(self, tickets: &[Ticket], error: &str) -> Statement {
        let changes = "state = 'waiting', due_at = received_at, lease = NULL, last_error = $3";
        self.as_holder(tickets, changes, [error.into()])
    }

    pub(crate) fn renew(self, tickets: &[Ticket]) -> Statement {
        let changes = format!("due_at = {} + $3", self.dialect.now);
        self.as_holder(tickets, &changes, [self.lease_ms.into()])
    }

    pub(crate) fn complete(self, tickets: &[Ticket]) -> Statement {
        let body = if self.drop_finished_bodies { ", headers = NULL, body = NULL" } else { "" };
        let changes = format!("state = 'done', due_at = {}, lease = NULL{body}", self.dialect.now);
        self.as_holder(tickets, &changes, [])
    }

    /// Gives rows back. A job that is given back has not used up an attempt.
    pub(crate) fn release(self, tickets: &[Ticket]) -> Statement {
        let changes = format!(
            "attempts = CASE state WHEN 'running' THEN attempts - 1 ELSE attempts END,
             state = CASE state WHEN 'running' THEN 'waiting' ELSE state END,
             due_at = {}, lease = NULL",
            self.dialect.now
        );
        self.as_holder(tickets, &changes, [])
    }

    /// Schedules a job's next attempt, or makes it a dead letter if there is to be none.
    pub(crate) fn fail(self, ticket: Ticket, error: &str, retry_in: Option<Duration>) -> Statement {
        let now = self.dialect.now;
        let changes = format!("state = $3, due_at = {now} + $4, lease = NULL, last_error = $5");
        let state = if retry_in.is_some() { State::Waiting } else { State::Dead };
        let error = Value::Text(Some(storable(error, 2000)));
        let values = [state.name().into(), retry_in.map_or(0, millis).into(), error];
        self.as_holder(&[ticket], &changes, values)
    }

    /// Changes the rows that still carry these tickets' tokens. Gives `id` for each.
    ///
    /// A token is only ever on one row, so ids and tokens need not be matched in pairs.
    fn as_holder<const N: usize>(
        self,
        tickets: &[Ticket],
        changes: &str,
        more: [Value; N],
    ) -> Statement {
        let [among, end] = self.dialect.among_numbers;
        let sql = format!(
            "UPDATE hookseal_inbox SET {changes}
             WHERE id {among}$1{end} AND lease {among}$2{end} RETURNING id"
        );
        let ids = Value::Numbers(tickets.iter().map(|ticket| ticket.id).collect());
        let tokens = Value::Numbers(tickets.iter().map(|ticket| ticket.token).collect());
        Statement::new(sql, Vec::from_iter([ids, tokens].into_iter().chain(more)))
    }

    /// Makes rows due now, with all their attempts before them. Gives `queue` for each.
    pub(crate) fn replay(self, ids: Vec<i64>, state: Option<State>) -> Statement {
        self.as_operator(ids, state, "state = 'waiting', attempts = 0", "body IS NOT NULL")
    }

    /// Drops rows' contents and keeps their keys. Gives `queue` for each.
    pub(crate) fn delete(self, ids: Vec<i64>, state: Option<State>) -> Statement {
        let changes = "state = 'deleted', last_error = NULL, headers = NULL, body = NULL";
        self.as_operator(ids, state, changes, "state <> 'deleted'")
    }

    /// Changes those of the rows that no handler holds and that are still in `state`.
    fn as_operator(
        self,
        ids: Vec<i64>,
        state: Option<State>,
        changes: &str,
        condition: &str,
    ) -> Statement {
        let Dialect { now, skip_locked, among_rows: [among, end], .. } = self.dialect;
        let ([among_ids, ids_end], unheld) = (self.dialect.among_numbers, self.unheld());
        let sql = format!(
            "UPDATE hookseal_inbox SET {changes}, due_at = {now}, lease = NULL
             WHERE id {among}SELECT id FROM hookseal_inbox
                 WHERE id {among_ids}$1{ids_end} AND state = coalesce($2, state)
                     AND {condition} AND {unheld} {skip_locked}{end}
             RETURNING queue"
        );
        let state = Value::Text(state.map(|state| state.name().to_owned()));
        Statement::new(sql, [Value::Numbers(ids), state])
    }

    /// Removes up to `limit` rows that have been in `state` for `age`. Gives a row for each.
    pub(crate) fn prune(self, queue: &str, state: State, age: Duration, limit: usize) -> Statement {
        let Dialect { now, skip_locked, among_rows: [among, end], .. } = self.dialect;
        let sql = format!(
            "DELETE FROM hookseal_inbox
             WHERE id {among}SELECT id FROM hookseal_inbox
                 WHERE queue = $1 AND state = $2
                     AND received_at <= {now} - $3 AND due_at <= {now} - $3
                 ORDER BY received_at LIMIT $4 {skip_locked}{end}
             RETURNING id"
        );
        let limit = limit as i64;
        Statement::new(sql, [queue.into(), state.name().into(), millis(age).into(), limit.into()])
    }
}
