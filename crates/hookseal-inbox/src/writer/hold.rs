//! Leases as this process sees them: which ones to renew, and how one ends.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::{Answer, Request, Settle, Writer};
use crate::db::{Rows, Statement};

/// A row, and the token that proves the lease on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Ticket {
    pub(crate) id: i64,
    pub(crate) token: i64,
}

/// A token, with room for the database to add a row's id to it.
pub(crate) fn new_token() -> i64 {
    rand::random::<i64>() >> 1
}

/// The leases to renew, each with the time at which to stop.
#[derive(Default)]
pub(super) struct Holds(Mutex<HashMap<Ticket, Instant>>);

impl Holds {
    fn lock(&self) -> MutexGuard<'_, HashMap<Ticket, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn renewable(&self) -> Vec<Ticket> {
        let now = Instant::now();
        self.lock().iter().filter(|(_, until)| now < **until).map(|(ticket, _)| *ticket).collect()
    }
}

/// Lets the writer's thread make a [`Hold`] the moment that it has a lease. If the caller has gone
/// by then, the undelivered hold is dropped and so released.
pub(crate) struct Holder {
    writer: Writer,
    renew_for: Duration,
}

impl Writer {
    pub(crate) fn holder(&self, renew_for: Duration) -> Holder {
        Holder { writer: self.clone(), renew_for }
    }
}

impl Holder {
    pub(super) fn hold(&self, ticket: Ticket) -> Hold {
        self.writer.0.holds.lock().insert(ticket, Instant::now() + self.renew_for);
        Hold { writer: self.writer.clone(), ticket, ended: false }
    }
}

/// A lease that is being renewed. Dropping it releases the row.
pub(crate) struct Hold {
    writer: Writer,
    ticket: Ticket,
    ended: bool,
}

impl Hold {
    pub(crate) fn ticket(&self) -> Ticket {
        self.ticket
    }

    pub(crate) fn complete(mut self) -> Answer<()> {
        self.settle(Request::Complete)
    }

    pub(crate) fn release(mut self) -> Answer<()> {
        self.settle(Request::Release)
    }

    /// Ends the lease by a statement of the caller's.
    pub(crate) fn end_with(mut self, statement: Statement) -> Answer<Rows> {
        self.ended = true;
        self.writer.run(statement)
    }

    /// Stops renewing a lease that a transaction has ended already.
    pub(crate) fn forget(mut self) {
        self.ended = true;
    }

    fn settle(&mut self, request: fn(Settle) -> Request) -> Answer<()> {
        self.ended = true;
        self.writer.ask(|reply| request(Settle { ticket: self.ticket, reply }))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.writer.0.holds.lock().remove(&self.ticket);
        if !self.ended {
            drop(self.settle(Request::Release));
        }
    }
}
