//! What operations report.

use std::{fmt, str::FromStr, time::Duration};

use hookseal::{Bytes, Timestamp};

use crate::{Error, db::Row, entry};

/// Where an event stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// Stored, and waiting for its first attempt or a retry.
    Waiting,
    /// Leased by a worker. If that has died, another takes over when the lease ends.
    Running,
    /// An id without a body, from `skip_duplicates`. Its handler is running, or did not succeed.
    Claimed,
    /// Handled.
    Done,
    /// Failed for good, and kept until it is replayed, deleted or delivered again.
    Dead,
    /// Deleted by an operator. The id is kept, so a resend is skipped.
    Deleted,
}

impl State {
    /// Every state.
    pub const ALL: &[Self] =
        &[Self::Waiting, Self::Running, Self::Claimed, Self::Done, Self::Dead, Self::Deleted];

    /// The name in lower case, as the table has it and `parse` reads it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Claimed => "claimed",
            Self::Done => "done",
            Self::Dead => "dead",
            Self::Deleted => "deleted",
        }
    }

    pub(crate) fn read(row: &dyn Row, column: usize) -> Result<Self, Error> {
        row.text(column)?.unwrap_or_default().parse()
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for State {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let state = Self::ALL.iter().find(|state| state.name() == name);
        state.copied().ok_or_else(|| Error::StateName(name.to_owned()))
    }
}

/// One queue's share of the inbox.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueStats {
    /// The queue's name.
    pub queue: String,
    /// How long ago the oldest [`State::Waiting`] event was received: the figure to alert on.
    pub oldest_waiting: Option<Duration>,
    pub(super) counts: Vec<(State, u64)>,
}

impl QueueStats {
    /// How many events are in `state`.
    pub fn count(&self, state: State) -> u64 {
        self.counts.iter().find(|(counted, _)| *counted == state).map_or(0, |(_, count)| *count)
    }
}

/// One event in the inbox.
///
/// The id, type, tenant and error may hold text from a sender: escape them before printing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// The record's number in this inbox, which `show`, `replay` and `delete` take.
    pub id: i64,
    /// The queue's name.
    pub queue: String,
    /// Where the event stands.
    pub state: State,
    /// How many times it has been taken up since it was stored or replayed.
    pub attempts: u32,
    /// When the inbox first saw it.
    pub received_at: Timestamp,
    /// The next attempt if it is waiting, the end of the lease while a handler has it, and
    /// otherwise when it reached its state.
    pub due_at: Timestamp,
    /// The sender's id for it, cut to 256 bytes and with any NUL replaced.
    pub event_id: Option<String>,
    /// Its type, cut like the id.
    pub event_type: Option<String>,
    /// The tenant that it was delivered for.
    pub tenant: Option<String>,
    /// Why the last failed attempt failed.
    pub last_error: Option<String>,
    /// The length of its body, if that is stored.
    pub body_len: Option<u64>,
}

impl Record {
    pub(super) const COLUMNS: &str = "id, queue, state, attempts, received_at, due_at, event_id,
        event_type, tenant, last_error, CAST(length(body) AS BIGINT)";

    pub(super) fn read(row: &dyn Row) -> Result<Self, Error> {
        Ok(Self {
            id: row.number(0)?,
            queue: row.text(1)?.unwrap_or_default(),
            state: State::read(row, 2)?,
            attempts: attempts(row, 3)?,
            received_at: timestamp(row.number(4)?)?,
            due_at: timestamp(row.number(5)?)?,
            event_id: row.text(6)?,
            event_type: row.text(7)?,
            tenant: entry::tenant(row, 8)?,
            last_error: row.text(9)?,
            body_len: row.optional_number(10)?.map(i64::unsigned_abs),
        })
    }
}

/// One event with what was stored of its delivery.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Details {
    /// What a list shows.
    pub record: Record,
    /// The stored headers, which include no signature or credential.
    pub headers: Vec<(String, String)>,
    /// The body as it arrived, if it is stored.
    pub body: Option<Bytes>,
}

pub(crate) fn attempts(row: &dyn Row, column: usize) -> Result<u32, Error> {
    Ok(row.number(column)?.try_into().unwrap_or(u32::MAX))
}

pub(crate) fn timestamp(millis: i64) -> Result<Timestamp, Error> {
    Timestamp::from_millisecond(millis).map_err(|error| sqlx::Error::decode(error).into())
}
