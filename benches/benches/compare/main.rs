//! Measures every speed target, with hookseal, its peers and the floor taking turns.

mod inbox;
mod request;
mod verify;

use std::time::Duration;

use hookseal_benches::report::Filter;

/// How long each race of CPU-bound contenders lasts.
const BUDGET: Duration = Duration::from_secs(3);

fn main() -> anyhow::Result<()> {
    let Some(filter) = Filter::from_args() else { return Ok(()) };
    verify::run(&filter)?;
    request::run(&filter)?;
    tokio::runtime::Runtime::new()?.block_on(inbox::run(&filter))
}
