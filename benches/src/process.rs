//! Runs part of a benchmark in a process of its own, whose memory and CPU time can then be read.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Holds the child's arguments, one on each line. One may be a URL with a password.
const ROLE: &str = "HOOKSEAL_BENCH_ROLE";

/// This executable, started again. It ends when this is dropped, or when the parent dies.
#[derive(Debug)]
pub struct Process(Child);

impl Process {
    /// Starts it with `role`, and waits for the first line that it prints.
    pub fn start(role: &[&str]) -> Result<(Self, String)> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env(ROLE, role.join("\n")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Self(command.spawn()?);
        let output = BufReader::new(process.0.stdout.take().context("no pipe")?);
        let line = output.lines().next().context("the child process failed")??;
        Ok((process, line))
    }

    /// In the child, what was passed to [`start`](Self::start).
    pub fn role() -> Option<Vec<String>> {
        let role = std::env::var(ROLE).ok()?;
        std::thread::spawn(|| {
            std::io::stdin().lines().for_each(drop);
            std::process::exit(0);
        });
        Some(role.lines().map(String::from).collect())
    }

    /// The most memory that it has had resident, in bytes. Only Linux tells.
    pub fn peak_memory(&self) -> Option<f64> {
        let status = self.read("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1024.0)
    }

    /// The seconds of CPU that it has used. Only Linux tells.
    pub fn cpu_time(&self) -> Option<f64> {
        const TICKS_PER_SECOND: f64 = 100.0;
        let stat = self.read("stat")?;
        let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        user_and_system.map(|ticks| Some(ticks.parse::<f64>().ok()? / TICKS_PER_SECOND)).sum()
    }

    fn read(&self, file: &str) -> Option<String> {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.0.id())).ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes its input first, which is the signal to exit.
        drop(self.0.wait());
    }
}

/// Runs `program`, and reads the one number that it prints.
pub fn figure_from(program: &str, arguments: &[&str]) -> Result<f64> {
    let output = Command::new(program).args(arguments).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
