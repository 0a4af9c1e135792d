//! Keeps verified webhooks in SQLite or Postgres, so that a repeated delivery is skipped and an
//! acknowledged one is never lost.
//!
//! A handler runs at least once for each event. Only what it writes inside
//! [`Job::complete_with`] happens exactly once, and events are handled in no particular order.
//!
//! An [`Inbox`] is the database. A [`Queue`] is one endpoint under a name: give it to an adapter's
//! `skip_duplicates` to guard a handler that you have already, or to its `Receiver` to store each
//! delivery and answer at once. A [`Worker`] then runs the stored [`Job`]s.
//!
//! ```
//! use hookseal::autosignly;
//! use hookseal_inbox::{Failure, Inbox, Job, Worker};
//!
//! async fn handle(job: Job<autosignly::Event>) -> Result<(), Failure> {
//!     println!("attempt {} at {:?}", job.attempt(), job.event());
//!     Ok(())
//! }
//!
//! # async fn serve(secret: String) -> Result<(), Box<dyn std::error::Error>> {
//! let inbox = Inbox::open("webhooks.db").await?;
//! let queue = inbox.queue("autosignly-live", autosignly::endpoint(secret)?)?;
//! // Mount `Receiver::new(queue.clone())` from hookseal-axum or hookseal-actix, then:
//! let ctrl_c = async { tokio::signal::ctrl_c().await.unwrap_or_default() };
//! Worker::new().on(queue, handle).run(ctrl_c).await;
//! # Ok(()) }
//! ```
//!
//! | Feature | Gives |
//! | --- | --- |
//! | `sqlite` (default) | a file, or memory for tests; SQLite is compiled in |
//! | `postgres` | a server that any number of receivers and workers share |
//! | `postgres-tls` | `postgres` over rustls, trusting the system's root certificates |

#![cfg_attr(not(any(feature = "sqlite", feature = "postgres")), allow(dead_code, unused_variables))]

mod db;
mod entry;
mod error;
mod inbox;
mod operations;
mod options;
mod queue;
mod sql;
mod worker;
mod writer;

pub use error::Error;
pub use inbox::Inbox;
pub use operations::{Details, Filter, QueueStats, Record, State};
pub use options::Options;
pub use queue::Queue;
/// The version of sqlx whose pools and connections the inbox takes and gives.
pub use sqlx;
pub use worker::{Failure, Job, Worker};
