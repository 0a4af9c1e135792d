//! The writer's loop. A round takes all waiting requests and commits those of a kind together.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use super::{
    Request, Settle, Take, Taken, Ticket, admit,
    hold::Holds,
    link::{Line, Link},
    new_token,
};
use crate::{Error, db::Statement, error::chain, sql::Sql};

/// The most requests in a round, which keeps each kind from waiting long behind the others.
const ROUND: usize = 1024;

pub(super) async fn serve(
    mut inbound: mpsc::UnboundedReceiver<Request>,
    line: Arc<Line>,
    sql: Sql,
    holds: Arc<Holds>,
    renew_every: Duration,
) {
    let mut renew_at = Instant::now() + renew_every;
    let mut requests = Vec::new();
    while timeout_at(renew_at, inbound.recv_many(&mut requests, ROUND)).await != Ok(0) {
        let mut link = line.link().await;
        // Take in what arrived while a handler had the connection.
        let room = ROUND - requests.len();
        requests.extend(std::iter::from_fn(|| inbound.try_recv().ok()).take(room));
        if renew_at <= Instant::now() {
            renew_at = Instant::now() + renew_every;
            renew(&mut link, sql, &holds.renewable()).await;
        }
        round(&mut link, sql, &mut requests).await;
    }
}

async fn round(link: &mut Link<'_>, sql: Sql, requests: &mut Vec<Request>) {
    let (mut admits, mut completions, mut releases) = (Vec::new(), Vec::new(), Vec::new());
    let (mut runs, mut takes, mut flushes) = (Vec::new(), Vec::new(), Vec::new());
    for request in requests.drain(..) {
        match request {
            Request::Admit(admit) => admits.push(admit),
            Request::Complete(settle) => completions.push(settle),
            Request::Release(settle) => releases.push(settle),
            Request::Run(statement, reply) => runs.push((statement, reply)),
            Request::Take(take) => takes.push(take),
            Request::Flush(reply) => flushes.push(reply),
        }
    }
    // Leases end first, so that a delivery that follows a handler's end sees how it ended.
    settle(link, completions, |tickets| sql.complete(tickets)).await;
    settle(link, releases, |tickets| sql.release(tickets)).await;
    admit::all(link, sql, admits).await;
    for (statement, reply) in runs {
        let _ = reply.send(link.fetch(&statement).await);
    }
    for take in takes.into_iter().filter(|take| !take.reply.is_closed()) {
        let taken = take_due(link, sql, &take).await;
        let _ = take.reply.send(taken);
    }
    for reply in flushes {
        let _ = reply.send(Ok(()));
    }
}

async fn renew(link: &mut Link<'_>, sql: Sql, tickets: &[Ticket]) {
    let renewed = change(link, tickets, |tickets| sql.renew(tickets)).await;
    let mut errors = renewed.iter().filter_map(|result| result.as_ref().err());
    if let Some(error) = errors.find(|error| !matches!(error, Error::LeaseLost)) {
        tracing::warn!(error = ?chain(error), "could not renew leases; events may run twice");
    }
}

async fn settle(link: &mut Link<'_>, settles: Vec<Settle>, sql: impl Fn(&[Ticket]) -> Statement) {
    let tickets = Vec::from_iter(settles.iter().map(|settle| settle.ticket));
    for (result, settle) in change(link, &tickets, sql).await.into_iter().zip(settles) {
        let _ = settle.reply.send(result);
    }
}

/// Changes leased rows together or, if the database refuses that, one by one.
async fn change(
    link: &mut Link<'_>,
    tickets: &[Ticket],
    sql: impl Fn(&[Ticket]) -> Statement,
) -> Vec<Result<(), Error>> {
    let mut results = Vec::with_capacity(tickets.len());
    let mut size = tickets.len();
    while results.len() < tickets.len() {
        let batch = &tickets[results.len()..][..size];
        match changed(link, &sql(batch)).await {
            Ok(ids) => results.extend(batch.iter().map(|ticket| {
                if ids.contains(&ticket.id) { Ok(()) } else { Err(Error::LeaseLost) }
            })),
            Err(_) if size > 1 && link.is_up() => size = 1,
            Err(error) => results.extend(std::iter::repeat_n(Err(error), size)),
        }
    }
    results
}

async fn changed(link: &mut Link<'_>, statement: &Statement) -> Result<HashSet<i64>, Error> {
    let rows = link.fetch(statement).await?;
    Ok(rows.iter().map(|row| row.number(0)).collect::<Result<_, _>>()?)
}

async fn take_due(link: &mut Link<'_>, sql: Sql, take: &Take) -> Result<Vec<Taken>, Error> {
    let rows = link.fetch(&sql.take_due(&take.queue, take.from, take.limit, new_token())).await?;
    rows.into_iter()
        .map(|row| {
            let ticket = Ticket { id: row.number(0)?, token: row.number(1)? };
            Ok(Taken { hold: take.holder.hold(ticket), row })
        })
        .collect()
}
