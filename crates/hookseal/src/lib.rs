//! Checks that a webhook was signed with one of your endpoint's secrets, and only then decodes it.
//!
//! This crate needs no framework and no runtime. To guard a route, depend instead on
//! `hookseal-axum`, `hookseal-actix` or `hookseal-tower`, which re-export all of it.
//!
//! Pass the body exactly as it arrived: parsing and re-encoding JSON changes the bytes, and the
//! signature with them. A valid delivery can still arrive twice, so use `hookseal-inbox` if
//! handling it again would do harm.
//!
//! ```
//! use hookseal::{Signer, onesign, providers};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let secret = "whsec_c2VjcmV0IGZvciB0aGUgZG9jcyBvbmx5";
//! // Once, at start-up. Every configuration mistake is reported here.
//! let endpoint = onesign::endpoint(secret)?;
//!
//! // Play the sender.
//! let body = r#"{"type":"envelope.completed","data":{"id":"env_1"}}"#;
//! let request = Signer::new(providers::ONESIGN, secret)?.id("evt_1").post("/hook", body)?;
//!
//! assert!(endpoint.is_valid(request.headers(), body));
//! assert!(endpoint.verify(request.headers(), "{}").is_err());
//!
//! let hook = endpoint.accept(request.headers(), body)?;
//! assert_eq!(hook.id(), Some("evt_1"));
//! assert_eq!(hook.event().family(), "envelope");
//! # Ok(())
//! # }
//! ```
//!
//! # Where to look
//!
//! | To | Use |
//! | --- | --- |
//! | receive from a known provider | [`Endpoint`] with one of [`providers`] |
//! | get typed events | [`autosignly`], [`onesign`], or [`Endpoint::typed`] with your own type |
//! | rotate secrets, filter events, change limits, serve tenants | [`EndpointBuilder`] |
//! | test your handler | [`Signer`] |
//! | describe another provider | [`scheme`] |
//! | store deliveries in your own queue | [`store`] |
//! | support another framework | [`adapter`] |
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `ed25519` | Discord, Telnyx, and Standard Webhooks' `whpk_` keys (`v1a`, `v2a`) |
//! | `p256` | SendGrid |

#![cfg_attr(not(test), deny(clippy::expect_used, clippy::panic, clippy::unreachable))]

pub mod adapter;
pub mod providers;
pub mod scheme;
pub mod store;

mod content;
mod delivery;
mod endpoint;
mod engine;
mod error;
mod events;
mod head;
mod json;
mod reply;
mod secret;
mod signer;
mod tenant;

pub use bytes::Bytes;
pub use jiff::Timestamp;

pub use delivery::{Delivery, Proof, Raw, Verified};
pub use endpoint::{Endpoint, EndpointBuilder};
pub use error::{BoxError, ConfigError, DecodeError, SignError, VerifyError};
pub use events::{RawJson, autosignly, onesign};
pub use head::{Head, HeaderVisitor, Headers};
pub use reply::{Refusal, Reply};
pub use scheme::Scheme;
pub use secret::Secret;
pub use signer::Signer;
pub use tenant::Tenant;
