//! The writer's connection: made when needed, replaced when broken, and never waited for without
//! a limit.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Mutex, MutexGuard};

use crate::{
    Error,
    db::{Driver, Fault, Rows, Session, Statement, within},
    entry::Entry,
};

/// The limit on one statement, and the time after which a round starts no more of them.
const LIMIT: Duration = Duration::from_secs(5);

type Slot = Option<Box<dyn Session>>;

pub(super) struct Line {
    driver: Arc<dyn Driver>,
    slot: Mutex<Slot>,
    /// Handlers queue here first, so that the writer waits behind at most one of them.
    turn: Mutex<()>,
}

impl Line {
    pub(super) fn new(driver: Arc<dyn Driver>) -> Self {
        Self { driver, slot: Mutex::default(), turn: Mutex::default() }
    }

    /// Takes the connection for one round.
    pub(super) async fn link(&self) -> Link<'_> {
        let slot = within(LIMIT, async { Ok(self.slot.lock().await) }).await;
        Link { driver: &*self.driver, slot, started: Instant::now() }
    }

    /// Where there is only one writer, handlers take turns with ours on its connection. On their
    /// own they would compete for the database's lock, which is granted in no order.
    pub(super) async fn lend(&self) -> Result<Loan<'_>, Error> {
        if !self.driver.dialect().one_writer {
            return Ok(Loan { session: self.driver.acquire().await?, home: None });
        }
        let turn = self.turn.lock().await;
        let mut slot = self.slot.lock().await;
        let session = match slot.take() {
            Some(session) => session,
            None => within(LIMIT, async { Ok::<_, Error>(self.driver.connect().await?) }).await?,
        };
        Ok(Loan { session, home: Some((slot, turn)) })
    }
}

/// A connection lent to a handler. Unless it is given back, it is closed, which rolls it back.
pub(crate) struct Loan<'a> {
    session: Box<dyn Session>,
    home: Option<(MutexGuard<'a, Slot>, MutexGuard<'a, ()>)>,
}

impl Loan<'_> {
    pub(crate) fn session(&mut self) -> &mut dyn Session {
        &mut *self.session
    }

    pub(crate) fn give_back(self) {
        match self.home {
            Some((mut slot, _turn)) => *slot = Some(self.session),
            None => self.session.finish(),
        }
    }
}

/// The connection for the length of a round.
pub(super) struct Link<'a> {
    driver: &'a dyn Driver,
    /// Once the database has proved unavailable, the rest of the round fails at once.
    slot: Result<MutexGuard<'a, Slot>, Error>,
    started: Instant,
}

enum Work<'a> {
    Fetch(&'a Statement),
    Insert(&'a [&'a Entry], i64),
}

impl Link<'_> {
    /// Whether, after an error, other rows may still succeed.
    pub(super) fn is_up(&self) -> bool {
        self.slot.is_ok()
    }

    pub(super) async fn fetch(&mut self, statement: &Statement) -> Result<Rows, Error> {
        Ok(self.run(Work::Fetch(statement)).await?.0)
    }

    pub(super) async fn insert(&mut self, entries: &[&Entry], lease_ms: i64) -> Result<u64, Error> {
        Ok(self.run(Work::Insert(entries, lease_ms)).await?.1)
    }

    async fn run(&mut self, work: Work<'_>) -> Result<(Rows, u64), Error> {
        if self.started.elapsed() > LIMIT && self.is_up() {
            self.slot = Err(Error::Timeout(LIMIT));
        }
        let slot = self.slot.as_mut().map_err(|error| error.clone())?;
        let error = match tokio::time::timeout(LIMIT, attempt(self.driver, slot, &work)).await {
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(error)) if slot.is_some() && self.driver.fault(&error) == Fault::Statement => {
                return Err(error.into());
            }
            Ok(Err(error)) => error.into(),
            Err(_) => Error::Timeout(LIMIT),
        };
        self.slot = Err(error.clone());
        Err(error)
    }
}

/// Leaves a connection in `slot` only if it is fit for the next statement.
async fn attempt(
    driver: &dyn Driver,
    slot: &mut Slot,
    work: &Work<'_>,
) -> sqlx::Result<(Rows, u64)> {
    loop {
        let reused = slot.is_some();
        let mut session = match slot.take() {
            Some(session) => session,
            None => driver.connect().await?,
        };
        let connection = session.connection();
        let result = match *work {
            Work::Fetch(statement) => connection.fetch(statement).await.map(|rows| (rows, 0)),
            Work::Insert(entries, lease_ms) => {
                connection.insert(entries, lease_ms).await.map(|count| (Rows::new(), count))
            }
        };
        if !result.as_ref().is_err_and(|error| driver.fault(error) == Fault::Connection) {
            *slot = Some(session);
            return result;
        }
        // An old connection may have died while idle, which no sender should pay for. Should the
        // statement have committed after all, keys and tokens make a second run harmless.
        if !reused {
            return result;
        }
    }
}
