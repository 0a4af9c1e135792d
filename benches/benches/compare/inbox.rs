//! Storing events durably and working them off, beside one statement for each event.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookseal_benches::database::{Direct, Engine, QUEUE, Scratch};
use hookseal_benches::race::medians;
use hookseal_benches::report::{Filter, at_least, at_most, detail, rate, time};
use hookseal_benches::traffic::{self, CALLERS, SLOTS, ignore};
use hookseal_inbox::sqlx::{self, PgConnection, SqliteConnection};
use hookseal_inbox::{Failure, Job, State};

/// Events in a round with many callers or slots, and in a round with one.
const MANY: usize = 16 * CALLERS;
const FEW: usize = 512;
const TURNS: usize = 32;

const LOG: &str = "INSERT INTO document_log VALUES ($1)";

pub(crate) async fn run(filter: &Filter) -> Result<()> {
    for row in ["accept", "drain", "growth"] {
        for engine in Engine::ALL {
            let joint = if row == "growth" { '/' } else { '-' };
            let name = format!("{row}{joint}{}", engine.name());
            if filter.wants(&name) && engine.can_run(&name) {
                match row {
                    "accept" => accept(&name, engine).await?,
                    "drain" => drain(&name, engine).await?,
                    _ => growth(&name, engine).await?,
                }
            }
        }
    }
    Ok(())
}

async fn accept(name: &str, engine: Engine) -> Result<()> {
    let (ours, theirs) = (Scratch::new(engine).await?, Scratch::new(engine).await?);
    let mut sent = 0;
    let [many, many_direct, one, one_direct] = medians(async || {
        sent += (MANY + FEW) as u64;
        let many = traffic::accept(&ours.queue, MANY, CALLERS).await?;
        let many_direct = insert_each(&theirs.direct, MANY, CALLERS).await?;
        // One caller waits mostly for the disk, whose speed drifts, so the turns are short.
        let (mut one, mut one_direct) = (0.0, 0.0);
        for _ in 0..TURNS {
            one += traffic::accept(&ours.queue, FEW / TURNS, 1).await? / TURNS as f64;
            one_direct += insert_each(&theirs.direct, FEW / TURNS, 1).await? / TURNS as f64;
        }
        Ok([many, many_direct, one, one_direct])
    })
    .await?;
    for side in [&ours, &theirs] {
        ensure!(side.count(State::Waiting).await? == sent, "events are missing");
    }
    at_least(&format!("{name}/256-callers"), many_direct / many, 5.0);
    at_most(&format!("{name}/one-caller"), one / one_direct, 1.2);
    detail("hookseal, 256 callers", &rate(many));
    detail("a transaction per event, 256 callers", &rate(many_direct));
    detail("hookseal, one caller", &time(one));
    detail("a transaction per event, one caller", &time(one_direct));
    Ok(())
}

async fn insert_each(direct: &Direct, events: usize, callers: usize) -> Result<f64> {
    let direct = direct.clone();
    traffic::deliver(events, callers, move |delivery| {
        let direct = direct.clone();
        async move { direct.insert(&delivery).await.map(drop) }
    })
    .await
}

async fn drain(name: &str, engine: Engine) -> Result<()> {
    let scratch = Scratch::new(engine).await?;
    let (queue, mut sent) = (&scratch.queue, 0);
    let mut fill = async |events| {
        sent += events as u64;
        traffic::accept(queue, events, CALLERS).await
    };
    // Each contender starts on a vacuumed table, so that none pays for the rows of the one before.
    let mut prepare = async |events| fill(events).await.and(scratch.direct.settle().await);
    let [ours, direct, one_slot, transacting] = medians(async || {
        prepare(MANY).await?;
        let ours = traffic::drain(queue, MANY, SLOTS, ignore).await?;
        prepare(FEW).await?;
        let direct = drain_each(&scratch.direct, FEW).await?;
        prepare(FEW).await?;
        let one_slot = traffic::drain(queue, FEW, 1, ignore).await?;
        prepare(FEW).await?;
        let transacting = match engine {
            Engine::Sqlite => traffic::drain(queue, FEW, SLOTS, log_in_sqlite).await?,
            Engine::Postgres => traffic::drain(queue, FEW, SLOTS, log_in_postgres).await?,
        };
        Ok([ours, direct, one_slot, transacting])
    })
    .await?;
    ensure!(scratch.count(State::Done).await? == sent, "jobs are unfinished");
    at_least(name, direct / ours, 8.0);
    detail("hookseal, 64 slots", &rate(ours));
    detail("one event at a time", &rate(direct));
    detail("hookseal, one slot", &rate(one_slot));
    detail("hookseal, 64 slots, complete_with", &rate(transacting));
    Ok(())
}

async fn drain_each(direct: &Direct, events: usize) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..events {
        direct.complete(direct.claim().await?).await?;
    }
    Ok(start.elapsed().as_secs_f64() / events as f64)
}

async fn log_in_sqlite(job: Job) -> Result<(), Failure> {
    let row = sqlx::query(LOG).bind(job.id());
    job.complete_with(async |db: &mut SqliteConnection| Ok(row.execute(db).await.map(drop)?)).await
}

async fn log_in_postgres(job: Job) -> Result<(), Failure> {
    let row = sqlx::query(LOG).bind(job.id());
    job.complete_with(async |db: &mut PgConnection| Ok(row.execute(db).await.map(drop)?)).await
}

async fn growth(name: &str, engine: Engine) -> Result<()> {
    let (small, large) = (Scratch::new(engine).await?, Scratch::new(engine).await?);
    for (scratch, rows) in [(&large, 1_000_000), (&small, 100_000)] {
        scratch.direct.seed(QUEUE, State::Done, rows, Duration::ZERO).await?;
    }
    let [accept_small, accept_large, drain_small, drain_large] = medians(async || {
        Ok([
            traffic::accept(&small.queue, MANY, CALLERS).await?,
            traffic::accept(&large.queue, MANY, CALLERS).await?,
            traffic::drain(&small.queue, MANY, SLOTS, ignore).await?,
            traffic::drain(&large.queue, MANY, SLOTS, ignore).await?,
        ])
    })
    .await?;
    for scratch in [&small, &large] {
        ensure!(scratch.count(State::Waiting).await? == 0, "jobs are unfinished");
    }
    at_least(&format!("{name}-accept"), accept_small / accept_large, 0.7);
    at_least(&format!("{name}-drain"), drain_small / drain_large, 0.7);
    detail("accept, 100,000 finished rows", &rate(accept_small));
    detail("accept, 1,000,000 finished rows", &rate(accept_large));
    detail("drain, 100,000 finished rows", &rate(drain_small));
    detail("drain, 1,000,000 finished rows", &rate(drain_large));
    Ok(())
}
