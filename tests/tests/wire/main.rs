//! Bad input over loopback sockets, through every adapter and level, on HTTP/1.1 and HTTP/2.
//!
//! Memory and panics are watched for the whole process, so these tests take turns.

mod client;
mod rig;
mod watch;

mod contents;
mod crowds;
mod deadlines;
mod disconnects;
mod early_refusals;
mod lengths;
mod lingering;
