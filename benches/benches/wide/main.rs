//! Times the whole interface beside its floors, to find the worst gap. It prints Markdown tables.

mod bodies;
mod events;
mod inbox;
mod providers;
mod routes;

use std::time::Duration;

use anyhow::Result;
use hookseal_benches::database::Engine;
use hookseal_benches::process::Process;
use hookseal_benches::race::{Contender, race};
use hookseal_benches::report::{Filter, table, table_row, time};

const BUDGET: Duration = Duration::from_millis(200);

type Section = (&'static str, fn(&str) -> Result<()>);
type InboxSection = (&'static str, fn(&str, Engine) -> Result<()>);

fn main() -> Result<()> {
    if let Some(role) = Process::role() {
        return inbox::drain_in_child(&role);
    }
    let Some(filter) = Filter::from_args() else { return Ok(()) };
    let in_memory: [Section; 6] = [
        ("providers", providers::run),
        ("adapters", routes::adapters),
        ("events", events::run),
        ("refusals", routes::refusals),
        ("bodies", bodies::times),
        ("body-memory", bodies::peaks),
    ];
    for (name, run) in in_memory.into_iter().filter(|it| filter.wants(it.0)) {
        run(name)?;
    }
    let on_disk: [InboxSection; 3] = [
        ("levels", routes::levels),
        ("operations", inbox::operations),
        ("backlogs", inbox::backlogs),
    ];
    for (section, run) in on_disk {
        for engine in Engine::ALL {
            let name = format!("{section}-{}", engine.name());
            if filter.wants(&name) && engine.can_run(&name) {
                run(&name, engine)?;
            }
        }
    }
    Ok(())
}

/// Starts a table for [`beside`].
fn floor_table(name: &str) {
    table(name, &["hookseal", "floor", "ratio"]);
}

/// Races `ours` against the steps that the job cannot do without, whose times add up to the floor.
fn beside<'a>(name: &str, ours: Contender<'a>, steps: impl IntoIterator<Item = Contender<'a>>) {
    let times = race(BUDGET, std::iter::once(ours).chain(steps).collect()).0;
    let (ours, floor) = (times[0].1, times[1..].iter().map(|it| it.1).sum::<f64>());
    table_row(name, &[time(ours), time(floor), format!("{:.2}", ours / floor)]);
}
