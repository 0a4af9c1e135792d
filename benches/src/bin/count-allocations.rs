//! Prints how many allocations one `verify` of 256 bytes makes.
//!
//! Counting replaces the global allocator, so it has a process of its own and slows no timing.

use hookseal::onesign;
use hookseal_benches::sample::{self, SECRET};

fn main() -> anyhow::Result<()> {
    let (endpoint, sample) = (onesign::endpoint(SECRET)?, sample::onesign(256)?);
    let verify = || assert!(endpoint.verify(sample.headers(), sample.body()).is_ok());
    // A thread's first call may set up thread-local state.
    verify();
    println!("{}", allocation_counter::measure(verify).count_total);
    Ok(())
}
