//! What the tests share: one way to mount an endpoint on every adapter, and the vectors.

pub mod apps;
pub mod vectors;
