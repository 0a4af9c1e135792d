//! What the benchmarks share: the inputs, the timing method and the report.

pub mod database;
pub mod events;
pub mod floor;
pub mod process;
pub mod race;
pub mod report;
pub mod sample;
pub mod serve;
pub mod traffic;
