//! Decides what a delivery is: new, a duplicate, or the retry of one that failed.

use std::collections::HashMap;

use super::{Admit, Hold, Ticket, link::Link};
use crate::{Error, State, db::Row, sql::Sql};

/// The most rows and bytes in one insert. A larger body goes alone.
const BATCH_ROWS: usize = 512;
const BATCH_BYTES: usize = 8 << 20;

pub(crate) enum Admission {
    /// The job has been committed.
    Stored,
    /// The claim has been committed.
    Acquired(Hold),
    /// An earlier commit holds the body, and a worker will see to it.
    Pending,
    /// The event has been handled or deleted.
    Finished,
    /// Someone else has claimed the id, and may yet fail.
    Busy,
}

pub(super) async fn all(link: &mut Link<'_>, sql: Sql, admits: Vec<Admit>) {
    let mut admits = admits.into_iter().filter(|admit| !admit.reply.is_closed()).peekable();
    while let Some(first) = admits.next() {
        let (alone, mut bytes) = (first.alone, first.entry.size());
        let mut batch = vec![first];
        while let Some(next) = admits.next_if(|next| {
            bytes += next.entry.size();
            !alone && !next.alone && batch.len() < BATCH_ROWS && bytes <= BATCH_BYTES
        }) {
            batch.push(next);
        }
        // Replicas that insert the same keys in the same order cannot wait for each other.
        batch.sort_by_key(|admit| admit.entry.key);
        for admit in together(link, sql, batch).await {
            if !admit.reply.is_closed() {
                together(link, sql, vec![admit]).await;
            }
        }
    }
}

/// Answers every request in `batch`, or gives them back if one bad row may have failed them all.
async fn together(link: &mut Link<'_>, sql: Sql, batch: Vec<Admit>) -> Vec<Admit> {
    match insert(link, sql, &batch).await {
        Ok(inserted) => {
            for admit in batch {
                let admission = decide(link, sql, &admit, &inserted).await;
                // A job found by looking may have been inserted just now, beside a duplicate.
                if let (Ok(Admission::Stored | Admission::Pending), Some(wake)) =
                    (&admission, &admit.wake)
                {
                    wake.send_replace(());
                }
                let _ = admit.reply.send(admission);
            }
        }
        Err(_) if batch.len() > 1 && link.is_up() => return batch,
        Err(error) => {
            batch.into_iter().for_each(|admit| drop(admit.reply.send(Err(error.clone()))))
        }
    }
    Vec::new()
}

enum Inserted {
    /// The usual case needs no second statement.
    AllNewJobs,
    /// The rows that hold the batch's keys, whoever inserted them.
    Rows(HashMap<Vec<u8>, Found>),
}

struct Found {
    id: i64,
    state: State,
    lease: Option<i64>,
    unheld: bool,
}

impl Found {
    fn read(row: &dyn Row) -> Result<(Vec<u8>, Self), Error> {
        let found = Self {
            id: row.number(1)?,
            state: State::read(row, 2)?,
            lease: row.optional_number(3)?,
            unheld: row.number(4)? == 1,
        };
        Ok((row.bytes(0)?.unwrap_or_default(), found))
    }
}

async fn insert(link: &mut Link<'_>, sql: Sql, batch: &[Admit]) -> Result<Inserted, Error> {
    let entries = Vec::from_iter(batch.iter().map(|admit| &admit.entry));
    let count = link.insert(&entries, sql.lease_ms).await?;
    if count == entries.len() as u64 && entries.iter().all(|entry| entry.lease.is_none()) {
        return Ok(Inserted::AllNewJobs);
    }
    let rows = link.fetch(&sql.look_up(entries.iter().map(|entry| entry.key).collect())).await?;
    rows.iter().map(|row| Found::read(&**row)).collect::<Result<_, _>>().map(Inserted::Rows)
}

async fn decide(
    link: &mut Link<'_>,
    sql: Sql,
    admit: &Admit,
    inserted: &Inserted,
) -> Result<Admission, Error> {
    let Inserted::Rows(rows) = inserted else { return Ok(Admission::Stored) };
    // A row that was pruned between the two statements will be inserted by the sender's retry.
    let Some(found) = rows.get(&admit.entry.key[..]) else { return Ok(Admission::Busy) };
    match found.state {
        State::Done | State::Deleted => return Ok(Admission::Finished),
        State::Waiting | State::Running => return Ok(Admission::Pending),
        State::Claimed | State::Dead => {}
    }
    let Some((token, holder)) = admit.entry.lease.zip(admit.holder.as_ref()) else {
        if found.unheld && !link.fetch(&sql.refill(found.id, &admit.entry)).await?.is_empty() {
            return Ok(Admission::Stored);
        }
        return Ok(Admission::Busy);
    };
    let ticket = Ticket { id: found.id, token };
    let acquired = found.lease == Some(token)
        || found.unheld && !link.fetch(&sql.take_over(ticket)).await?.is_empty();
    Ok(if acquired { Admission::Acquired(holder.hold(ticket)) } else { Admission::Busy })
}
