//! One webhook URL: a scheme, its secrets, its limits and an event type.

mod admit;
mod builder;
mod filter;
mod handshake;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use bytes::Bytes;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

pub use builder::EndpointBuilder;
use filter::Filter;
pub(crate) use filter::matches_pattern;

use crate::engine::{HeadRules, Keyring, PublicUrl};
use crate::reply::RefusalHook;
use crate::scheme::UrlForm;
use crate::tenant::Lookup;
use crate::{
    ConfigError, DecodeError, Delivery, Head, Proof, Raw, Refusal, Reply, Scheme, Secret, Verified,
    VerifyError,
};

pub(crate) type Decoder<T> = fn(&Delivery) -> Result<T, DecodeError>;
type Clock = Box<dyn Fn() -> Timestamp + Send + Sync>;

/// One webhook URL: a provider's scheme, its secrets, its limits and the event type `T`.
///
/// Build it once at start-up. It is cheap to clone, and clones share their secrets.
///
/// ```
/// use hookseal::{Endpoint, providers};
///
/// #[derive(serde::Deserialize)]
/// struct Push {
///     after: String,
/// }
///
/// let endpoint = Endpoint::builder(providers::GITHUB)
///     .secret("the hook's secret")
///     .only(["push"])
///     .build()?
///     .typed::<Push>();
/// # Ok::<(), hookseal::ConfigError>(())
/// ```
pub struct Endpoint<T = Raw> {
    pub(crate) config: Arc<Config>,
    decoder: Decoder<T>,
}

pub(crate) struct Config {
    pub(crate) scheme: Scheme,
    pub(crate) head_rules: HeadRules,
    pub(crate) keys: KeySource,
    pub(crate) signed_url: Option<(PublicUrl, UrlForm)>,
    pub(crate) endpoint_id: Option<String>,
    pub(crate) kept_headers: Vec<&'static str>,
    pub(crate) body_timeout: Duration,
    pub(crate) backend_timeout: Duration,
    pub(crate) verify_token: Option<Secret>,
    filter: Option<Filter>,
    skips_test_events: bool,
    clock: Option<Clock>,
    pub(crate) on_refusal: Option<RefusalHook>,
}

pub(crate) enum KeySource {
    Fixed(ArcSwap<Keyring>),
    PerTenant(Lookup),
}

impl Config {
    #[inline]
    pub(crate) fn now(&self) -> Timestamp {
        self.clock.as_ref().map_or_else(Timestamp::now, |clock| clock())
    }

    pub(crate) fn keyring(&self, secrets: &[Secret]) -> Result<Keyring, ConfigError> {
        Keyring::new(&self.scheme, self.endpoint_id.is_some(), secrets)
    }

    #[inline]
    pub(crate) fn fixed_keys(&self) -> Result<arc_swap::Guard<Arc<Keyring>>, VerifyError> {
        match &self.keys {
            KeySource::Fixed(keys) => Ok(keys.load()),
            KeySource::PerTenant(_) => Err(VerifyError::NeedsLookup),
        }
    }

    pub(crate) fn refuse(&self, refusal: impl Into<Refusal>) -> Reply {
        Reply::refuse(refusal.into(), Some(self))
    }

    pub(crate) fn acknowledge(&self) -> Reply {
        Reply::empty(self.scheme.acknowledgement)
    }

    /// Says in the debug log why a request that is not refused reaches no handler.
    pub(crate) fn log_skipped(&self, why: &str, delivery: Option<&Delivery>) {
        let provider = self.scheme.name;
        tracing::debug!(target: "hookseal", provider, why, ?delivery, "no handler runs");
    }

    fn verify(&self, head: Head<'_>, body: &[u8]) -> Result<Proof, VerifyError> {
        let mut presented = self.presented();
        self.check_head(&mut presented, head)?;
        self.check_body(&presented, head, body, &*self.fixed_keys()?).map(|(proof, _)| proof)
    }
}

impl Endpoint {
    /// An endpoint with one secret and the scheme's defaults. It does not decode until you give it
    /// a type with [`typed`](Self::typed).
    pub fn new(scheme: Scheme, secret: impl Into<Secret>) -> Result<Self, ConfigError> {
        Self::builder(scheme).secret(secret).build()
    }

    /// Starts an endpoint with more settings.
    pub fn builder(scheme: Scheme) -> EndpointBuilder {
        EndpointBuilder::new(scheme, |_| Ok(Raw))
    }
}

impl<T> Endpoint<T> {
    /// The same endpoint, decoding each body as `U`.
    ///
    /// A body that does not decode gets 422, and senders pause a subscription that keeps failing.
    /// So unless `U` covers every type that the provider may add, name the ones that it does cover
    /// with [`only`](EndpointBuilder::only).
    pub fn typed<U: DeserializeOwned>(&self) -> Endpoint<U> {
        Endpoint { config: Arc::clone(&self.config), decoder: |it| it.content().decode() }
    }

    /// The same endpoint, without decoding.
    pub fn raw(&self) -> Endpoint {
        Endpoint { config: Arc::clone(&self.config), decoder: |_| Ok(Raw) }
    }

    /// The scheme, with the builder's changes to it.
    pub fn scheme(&self) -> &Scheme {
        &self.config.scheme
    }

    /// Checks that a request is authentic, and nothing else: no size limit, filter or decoding.
    ///
    /// `head` is a reference to the request, or to its headers alone unless the scheme signs a URL
    /// that varies. With an HMAC over headers and body, and up to four signatures, this allocates
    /// nothing.
    pub fn verify<'a>(
        &self,
        head: impl Into<Head<'a>>,
        body: impl AsRef<[u8]>,
    ) -> Result<Proof, VerifyError> {
        self.config.verify(head.into(), body.as_ref())
    }

    /// Whether [`verify`](Self::verify) succeeds.
    #[must_use]
    pub fn is_valid<'a>(&self, head: impl Into<Head<'a>>, body: impl AsRef<[u8]>) -> bool {
        self.verify(head, body).is_ok()
    }

    /// Takes a request whose body you already have through all the receive steps: limit, verify,
    /// handshake, filter and decode. Handle the event, or else send the [`Reply`].
    pub fn accept<'a>(
        &self,
        head: impl Into<Head<'a>>,
        body: impl Into<Bytes>,
    ) -> Result<Verified<T>, Reply> {
        self.decode_verified(self.config.accept(head.into(), body.into())?)
    }

    /// Replaces the secrets of this endpoint and all its clones, while they run. After an error the
    /// old secrets stay.
    pub fn set_secrets(
        &self,
        secrets: impl IntoIterator<Item: Into<Secret>>,
    ) -> Result<(), ConfigError> {
        let KeySource::Fixed(keys) = &self.config.keys else {
            let problem = "cannot be used on an endpoint that looks up secrets per tenant";
            return Err(ConfigError::Setting { name: "set_secrets", problem });
        };
        let secrets: Vec<_> = secrets.into_iter().map(Into::into).collect();
        keys.store(Arc::new(self.config.keyring(&secrets)?));
        Ok(())
    }

    /// Rebuilds a delivery from storage or from a provider's event log. **This verifies nothing.**
    pub fn restore<'a>(
        &self,
        headers: impl Into<Head<'a>>,
        body: impl Into<Bytes>,
        tenant: Option<&str>,
    ) -> Delivery {
        Delivery::new(Arc::clone(&self.config), headers.into(), body.into(), tenant.map(Into::into))
    }

    /// Decodes a [restored](Self::restore) delivery as this endpoint's event type.
    pub fn decode(&self, delivery: &Delivery) -> Result<T, DecodeError> {
        self.config.check_type_is_readable(delivery)?;
        (self.decoder)(delivery)
    }

    pub(crate) fn decode_verified(&self, verified: Verified) -> Result<Verified<T>, Reply> {
        let Verified { delivery, proof, event: Raw } = verified;
        match self.decode(&delivery) {
            Ok(event) => Ok(Verified { delivery, proof, event }),
            Err(error) => Err(self.config.refuse(Refusal::Undecodable(error))),
        }
    }
}

impl<T> Clone for Endpoint<T> {
    fn clone(&self) -> Self {
        Self { config: Arc::clone(&self.config), decoder: self.decoder }
    }
}

impl<T> fmt::Debug for Endpoint<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("provider", &self.config.scheme.name)
            .field("event", &std::any::type_name::<T>())
            .finish_non_exhaustive()
    }
}
