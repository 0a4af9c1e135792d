//! A bare handler, level 1 and level 3 over loopback, with each server in a process of its own.

mod load;
mod server;

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Result, ensure};
use hookseal_benches::database::{Engine, Scratch};
use hookseal_benches::process::Process;
use hookseal_benches::race::{medians, percentile};
use hookseal_benches::report::{Filter, at_least, at_most, detail, memory, rate};
use hookseal_benches::report::{table, table_row, time};
use hookseal_inbox::State;

use crate::load::Ids;

const TURN: Duration = Duration::from_millis(700);
const LEVEL_3_RUN: Duration = Duration::from_secs(5);
const P99_LIMIT: f64 = 0.1;

fn main() -> Result<()> {
    if let Some(role) = Process::role() {
        return server::run(&role);
    }
    let Some(filter) = Filter::from_args() else { return Ok(()) };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut rows = Vec::new();
        for framework in ["axum", "actix"] {
            let name = format!("{framework}-level-1");
            if filter.wants(&name) {
                rows.extend(level_1(&name, framework).await?);
            }
            for engine in Engine::ALL {
                let name = format!("{framework}-level-3-{}", engine.name());
                if filter.wants(&name) && engine.can_run(&name) {
                    rows.push(level_3(&name, framework, engine).await?);
                }
            }
        }
        table("server", &["rate", "p50", "p99", "CPU a request", "peak memory"]);
        rows.iter().for_each(|(name, cells)| table_row(name, cells));
        Ok(())
    })
}

type Row = (String, [String; 5]);

async fn level_1(name: &str, framework: &str) -> Result<[Row; 3]> {
    let start = |handler| Server::start(&[framework, handler]);
    let mut servers = [start("bare")?, start("json")?, start("verified")?];
    let [bare, json, verified] = medians(async || {
        let mut times = [0.0; 3];
        for (server, time) in servers.iter_mut().zip(&mut times) {
            *time = server.load(TURN, Ids::Same).await?;
        }
        Ok(times)
    })
    .await?;
    at_least(name, json / verified, 0.9);
    let [first, second, third] = &mut servers;
    Ok([
        first.row(format!("{framework}, bare handler"), bare),
        second.row(format!("{framework}, unverified Json"), json),
        third.row(format!("{framework}, level 1"), verified),
    ])
}

async fn level_3(name: &str, framework: &str, engine: Engine) -> Result<Row> {
    let scratch = Scratch::new(engine).await?;
    let mut server = Server::start(&[framework, "inbox", &scratch.url])?;
    let each = server.load(LEVEL_3_RUN, Ids::Distinct).await?;
    let row = server.row(format!("{framework}, level 3, {}", engine.name()), each);
    let (p99, acknowledged) = (percentile(&mut server.latencies, 99), server.latencies.len());
    drop(server);

    let done = scratch.count(State::Done).await?;
    let stored =
        done + scratch.count(State::Waiting).await? + scratch.count(State::Running).await?;
    ensure!(stored == acknowledged as u64, "{acknowledged} acknowledged, but {stored} stored");
    ensure!(done > 0, "the worker did not drain");
    at_most(&format!("{name}/p99-over-100ms"), p99 / P99_LIMIT, 1.0);
    detail("acknowledged", &acknowledged.to_string());
    detail("finished by the worker meanwhile", &done.to_string());
    Ok(row)
}

struct Server {
    process: Process,
    address: SocketAddr,
    latencies: Vec<f64>,
}

impl Server {
    fn start(role: &[&str]) -> Result<Self> {
        let (process, port) = Process::start(role)?;
        let address = (Ipv4Addr::LOCALHOST, port.parse()?).into();
        Ok(Self { process, address, latencies: Vec::new() })
    }

    /// Returns the seconds between two replies.
    async fn load(&mut self, period: Duration, ids: Ids) -> Result<f64> {
        let (elapsed, latencies) = load::run(self.address, period, ids).await?;
        self.latencies.extend(&latencies);
        Ok(elapsed.as_secs_f64() / latencies.len() as f64)
    }

    fn row(&mut self, name: String, each: f64) -> Row {
        let [p50, p99] = [50, 99].map(|percent| time(percentile(&mut self.latencies, percent)));
        let cpu = self.process.cpu_time().map(|all| time(all / self.latencies.len() as f64));
        let cpu = cpu.unwrap_or_else(|| "unknown".into());
        (name, [rate(each), p50, p99, cpu, memory(self.process.peak_memory())])
    }
}
