//! What the benchmarks share: the inputs, the timing method and the report.

pub mod events;
pub mod floor;
pub mod race;
pub mod report;
pub mod sample;
pub mod serve;
