//! The receive steps, for those who write an adapter. Applications do not need this module.
//!
//! ```text
//! headers and time → find keys → read body → verify → handshake or filter → decode, claim or store
//! ```
//!
//! An adapter supplies a [`Head`], the body's chunks and a timer, and turns a [`Reply`] into its
//! framework's response. Every decision is made here.

mod body;
mod once;
mod timer;

use std::fmt;
use std::sync::Arc;

pub use body::{BodyError, Chunks};
pub use once::Once;
pub use timer::Sleep;
use timer::{backend, within};

use crate::endpoint::{Config, KeySource};
use crate::engine::Keyring;
use crate::store::Store;
use crate::tenant::Lookup;
use crate::{ConfigError, Delivery, Endpoint, Head, Refusal, Reply, Verified};

/// Takes a request through the receive steps. Hand the event to the handler, or send the reply.
pub async fn receive<T>(
    endpoint: &Endpoint<T>,
    head: Head<'_>,
    body: &mut impl Chunks,
    sleep: Sleep,
) -> Result<Verified<T>, Reply> {
    endpoint.decode_verified(admit(&endpoint.config, head, body, sleep).await?)
}

/// Takes over what a layer in front left in the request, if that layer used this very endpoint.
/// With `None`, call [`receive`].
pub fn reuse<T>(
    endpoint: &Endpoint<T>,
    typed: Option<Verified<T>>,
    raw: impl FnOnce() -> Option<Verified>,
) -> Option<Result<Verified<T>, Reply>> {
    let is_ours = |delivery: &Delivery| Arc::ptr_eq(delivery.config(), &endpoint.config);
    match typed.filter(|it| is_ours(it)) {
        Some(verified) => Some(Ok(verified)),
        None => raw().filter(|it| is_ours(it)).map(|it| endpoint.decode_verified(it)),
    }
}

/// The endpoint for an extractor that can find one in two places. With none, or with two that
/// differ, the reply is 500: guessing could let one endpoint's secret sign for the other's route.
pub fn sole_endpoint<T>(found: [Option<&Endpoint<T>>; 2]) -> Result<&Endpoint<T>, Reply> {
    let event = std::any::type_name::<T>();
    let refusal = match found {
        [Some(a), Some(b)] if !Arc::ptr_eq(&a.config, &b.config) => Refusal::TwoEndpoints { event },
        [Some(endpoint), _] | [_, Some(endpoint)] => return Ok(endpoint),
        [None, None] => Refusal::NoEndpoint { event },
    };
    Err(unread(Reply::refuse(refusal, None)))
}

/// Stores deliveries without decoding them: the core of an adapter's `Receiver`.
#[derive(Clone)]
pub struct Receiver {
    endpoint: Endpoint,
    store: Arc<dyn Store>,
}

impl Receiver {
    /// Receives for this store.
    pub fn new(store: impl Store) -> Self {
        Self { endpoint: store.endpoint(), store: Arc::new(store) }
    }

    /// Takes a request through the receive steps, and acknowledges it once it is stored.
    pub async fn receive(&self, head: Head<'_>, body: &mut impl Chunks, sleep: Sleep) -> Reply {
        let config = &self.endpoint.config;
        match admit(config, head, body, sleep).await {
            Err(reply) => reply,
            Ok(verified) => match backend(config, sleep, self.store.store(&verified)).await {
                Ok(()) => config.acknowledge(),
                Err(error) => config.refuse(Refusal::StoreFailed(error)),
            },
        }
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}

/// Answers a provider's unsigned GET: the core of an adapter's `Challenge`.
#[derive(Debug, Clone)]
pub struct Challenge(Endpoint);

impl Challenge {
    /// Fails unless the provider sends such a GET and the endpoint has the token that it needs.
    pub fn new<T>(endpoint: &Endpoint<T>) -> Result<Self, ConfigError> {
        let Config { scheme, verify_token, .. } = &*endpoint.config;
        match scheme.query_challenge {
            None => Err(ConfigError::Scheme {
                provider: scheme.name,
                problem: "sends no challenge by GET; its POST route is all that it needs",
            }),
            Some(challenge) if challenge.token.is_some() && verify_token.is_none() => {
                let problem = "is required to answer this provider's challenge";
                Err(ConfigError::Setting { name: "verify_token", problem })
            }
            Some(_) => Ok(Self(endpoint.raw())),
        }
    }

    /// Echoes a valid challenge, and refuses anything else.
    pub fn answer(&self, head: Head<'_>) -> Reply {
        unread(self.0.config.answer_query_challenge(head))
    }
}

async fn admit(
    config: &Arc<Config>,
    head: Head<'_>,
    chunks: &mut impl Chunks,
    sleep: Sleep,
) -> Result<Verified, Reply> {
    let declared = body::declared_length(head);
    let mut presented = config.presented();
    config.admit_head(&mut presented, head, declared).map_err(unread)?;
    let refuse = |refusal| unread(config.refuse(refusal));
    let tenant = match &config.keys {
        KeySource::Fixed(_) => None,
        KeySource::PerTenant(lookup) => {
            Some(find_tenant(config, lookup, head, sleep).await.map_err(refuse)?)
        }
    };
    let limit = config.body_timeout;
    let body = within(limit, sleep, body::read(chunks, declared, config.scheme.body_limit)).await;
    let body = body.unwrap_or(Err(Refusal::BodyTooSlow { limit })).map_err(refuse)?;
    match tenant {
        Some((id, keys)) => config.admit_body(&presented, head, body, &keys, Some(id)),
        None => {
            // Loaded only now, so that a secret that was replaced during the upload does not count.
            let keys = config.fixed_keys().map_err(|error| config.refuse(error))?;
            config.admit_body(&presented, head, body, &keys, None)
        }
    }
}

async fn find_tenant(
    config: &Config,
    lookup: &Lookup,
    head: Head<'_>,
    sleep: Sleep,
) -> Result<(Box<str>, Keyring), Refusal> {
    let tenant = backend(config, sleep, lookup(head)).await.map_err(Refusal::LookupFailed)?;
    let tenant = tenant.filter(|it| !it.secrets.is_empty()).ok_or(Refusal::UnknownTenant)?;
    let keys = config.keyring(&tenant.secrets).map_err(|it| Refusal::LookupFailed(Arc::new(it)))?;
    Ok((tenant.id.into(), keys))
}

fn unread(mut reply: Reply) -> Reply {
    reply.leaves_body_unread = true;
    reply
}
