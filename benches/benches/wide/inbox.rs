//! The inbox at one size and at ten times that size.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use hookseal_benches::database::{self, Engine, QUEUE, Scratch};
use hookseal_benches::process::Process;
use hookseal_benches::race::medians;
use hookseal_benches::report::{memory, table, table_row, time};
use hookseal_benches::traffic::{self, CALLERS, SLOTS, ignore};
use hookseal_inbox::{Filter, State};
use tokio::runtime::Runtime;

const DEAD: usize = 1000;
const DAY: Duration = Duration::from_secs(24 * 3600);

/// What an operator does, on tables of finished rows and a thousand dead letters.
pub(crate) fn operations(name: &str, engine: Engine) -> Result<()> {
    Runtime::new()?.block_on(async {
        let both = [Scratch::new(engine).await?, Scratch::new(engine).await?];
        for (scratch, rows) in both.iter().zip([100_000, 1_000_000]) {
            // The dead letters come first, and so have the ids from 1.
            scratch.direct.seed(QUEUE, State::Dead, DEAD, Duration::ZERO).await?;
            scratch.direct.seed(QUEUE, State::Done, rows - DEAD, Duration::ZERO).await?;
        }
        table(name, &["100,000 rows", "1,000,000", "growth"]);
        reads(&both).await?;
        writes(&both).await
    })
}

async fn reads(both: &[Scratch; 2]) -> Result<()> {
    row("floor: read a row by id", both, async |it, id| Ok(it.direct.body(id).await?.is_some()))
        .await?;
    row("show", both, async |it, id| Ok(it.inbox.show(id).await?.body.is_some())).await?;
    row("stats", both, async |it, _| Ok(it.count(State::Dead).await? == DEAD as u64)).await?;
    for (name, filter, found) in [
        ("list the newest 50", Filter::new(), 50),
        ("list 50 dead letters", Filter::new().state(State::Dead), 50),
        ("list by event id", Filter::new().event_id("done_500"), 1),
        ("list by a type that is absent", Filter::new().event_type("absent"), 0),
    ] {
        row(name, both, async |it, _| Ok(it.inbox.list(&filter, 50).await?.len() == found)).await?;
    }
    row("prune, nothing old enough", both, async |it, _| Ok(it.inbox.prune(DAY).await? == 0)).await
}

async fn writes(both: &[Scratch; 2]) -> Result<()> {
    row("floor: update a row by id", both, async |it, id| {
        it.direct.complete(id).await.map(|()| true)
    })
    .await?;
    row("replay", both, async |it, id| Ok(it.inbox.replay(id).await.is_ok())).await?;
    row("delete", both, async |it, id| Ok(it.inbox.delete(id).await.is_ok())).await?;
    // Only the first call finds dead letters, so this one is not repeated.
    let mut times = [0.0; 2];
    for (scratch, time) in both.iter().zip(&mut times) {
        let (dead, start) = (scratch.count(State::Dead).await?, Instant::now());
        ensure!(scratch.inbox.replay_all(&Filter::new().state(State::Dead)).await? == dead);
        *time = start.elapsed().as_secs_f64();
    }
    table_row("replay all dead letters", &growth(times));
    Ok(())
}

/// Each call gets the id of another row, and says whether its result was right.
async fn row(
    name: &str,
    both: &[Scratch; 2],
    call: impl AsyncFn(&Scratch, i64) -> Result<bool>,
) -> Result<()> {
    let mut id = 0;
    let times = medians(async || {
        id += 1;
        let mut times = [0.0; 2];
        for (scratch, time) in both.iter().zip(&mut times) {
            let start = Instant::now();
            ensure!(call(scratch, id).await?, "{name} got the wrong result");
            *time = start.elapsed().as_secs_f64();
        }
        Ok(times)
    });
    table_row(name, &growth(times.await?));
    Ok(())
}

fn growth([small, large]: [f64; 2]) -> [String; 3] {
    [time(small), time(large), format!("{:.2}", large / small)]
}

/// The time to drain one job past a backlog, and the peak memory of a worker that does so.
pub(crate) fn backlogs(name: &str, engine: Engine) -> Result<()> {
    const JOBS: usize = 4 * CALLERS;
    table(name, &["10,000 rows", "100,000", "growth", "memory", "at 100,000"]);
    Runtime::new()?.block_on(async {
        for (case, queue, state, due_in) in [
            ("floor: finished rows", QUEUE, State::Done, Duration::ZERO),
            ("jobs that are due", QUEUE, State::Waiting, Duration::ZERO),
            ("jobs that wait for a retry", QUEUE, State::Waiting, DAY),
            ("jobs in a queue that no worker serves", "unserved", State::Waiting, Duration::ZERO),
        ] {
            let both = [Scratch::new(engine).await?, Scratch::new(engine).await?];
            for (scratch, rows) in both.iter().zip([10_000, 100_000]) {
                scratch.direct.seed(queue, state, rows, due_in).await?;
            }
            let drain = async |scratch: &Scratch| {
                traffic::accept(&scratch.queue, JOBS, CALLERS).await?;
                traffic::drain(&scratch.queue, JOBS, SLOTS, ignore).await
            };
            let times = medians(async || Ok([drain(&both[0]).await?, drain(&both[1]).await?]));
            let mut cells = Vec::from(growth(times.await?));
            for scratch in &both {
                traffic::accept(&scratch.queue, JOBS, CALLERS).await?;
                let (worker, _) = Process::start(&[&scratch.url, &JOBS.to_string()])?;
                cells.push(memory(worker.peak_memory()));
            }
            table_row(case, &cells);
        }
        Ok(())
    })
}

/// Drains, says so, and stays until the parent has read its memory.
pub(crate) fn drain_in_child(role: &[String]) -> Result<()> {
    let [url, jobs] = role else { bail!("expected a URL and a number of jobs") };
    Runtime::new()?.block_on(async {
        let (_, queue) = database::open(url).await?;
        traffic::drain(&queue, jobs.parse()?, SLOTS, ignore).await?;
        println!("drained");
        std::future::pending().await
    })
}
