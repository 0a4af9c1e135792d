//! An endpoint's settings, and the checks on them at start-up.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use bytes::Bytes;
use jiff::Timestamp;

use super::{Clock, Config, Decoder, Endpoint, Filter, KeySource};
use crate::engine::{HeadRules, Keyring, PublicUrl};
use crate::head::same_name;
use crate::reply::RefusalHook;
use crate::scheme::{Field, Recipe};
use crate::tenant::Lookup;
use crate::{BoxError, ConfigError, Head, Raw, Refusal, Scheme, Secret, Tenant};

/// Settings for an [`Endpoint`]. [`build`](Self::build) reports every mistake in them.
#[must_use]
pub struct EndpointBuilder<T = Raw> {
    scheme: Scheme,
    decoder: Decoder<T>,
    secrets: Vec<Secret>,
    lookup: Option<Lookup>,
    public_url: Option<Result<PublicUrl, ConfigError>>,
    endpoint_id: Option<String>,
    verify_token: Option<Secret>,
    kept_headers: Vec<&'static str>,
    body_timeout: Duration,
    backend_timeout: Duration,
    only: Option<Vec<String>>,
    skips_test_events: bool,
    clock: Option<Clock>,
    on_refusal: Option<RefusalHook>,
}

impl<T> EndpointBuilder<T> {
    pub(crate) fn new(scheme: Scheme, decoder: Decoder<T>) -> Self {
        Self {
            scheme,
            decoder,
            secrets: Vec::new(),
            lookup: None,
            public_url: None,
            endpoint_id: None,
            verify_token: None,
            kept_headers: Vec::new(),
            body_timeout: Duration::from_secs(10),
            backend_timeout: (scheme.deadline / 2).min(Duration::from_secs(4)),
            only: None,
            skips_test_events: false,
            clock: None,
            on_refusal: None,
        }
    }

    /// Adds a secret, or a public key, as the dashboard shows it. During a rotation add both, the
    /// newer first: each one that is tried costs a pass over the body.
    pub fn secret(mut self, secret: impl Into<Secret>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// Adds several secrets.
    pub fn secrets(self, secrets: impl IntoIterator<Item: Into<Secret>>) -> Self {
        secrets.into_iter().fold(self, Self::secret)
    }

    /// Looks up the secrets for each request, in place of fixed ones.
    ///
    /// The look-up runs once the headers and time have passed, but **before** the signature is
    /// checked, so what it reads from the head is anyone's text. Nothing is cached, so a revoked
    /// secret stops at once. `Ok(None)` gives 401. An error, an unusable secret, or no answer
    /// within the [backend timeout](Self::backend_timeout) gives 503.
    ///
    /// ```
    /// use hookseal::{Tenant, onesign};
    /// # struct Account { id: String, secret: String }
    /// # async fn find_account(_: &str) -> std::io::Result<Option<Account>> { Ok(None) }
    ///
    /// // Mounted at /webhooks/onesign/{account}
    /// let endpoint = onesign::builder()
    ///     .tenants(|head| {
    ///         let name = head.path().rsplit('/').next().unwrap_or_default().to_owned();
    ///         async move {
    ///             let account = find_account(&name).await?;
    ///             Ok(account.map(|account| Tenant::new(account.id, [account.secret])))
    ///         }
    ///     })
    ///     .build()?;
    /// # Ok::<(), hookseal::ConfigError>(())
    /// ```
    pub fn tenants<F>(mut self, lookup: impl Fn(Head<'_>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<Tenant>, BoxError>> + Send + 'static,
    {
        self.lookup = Some(Box::new(move |head| Box::pin(lookup(head))));
        self
    }

    /// Handles only these event types, and acknowledges all others without decoding them. A name
    /// that ends in `*` is a prefix, as in `recipient.*`.
    ///
    /// A delivery whose type cannot be read gets 422, or is stored if there is an inbox.
    pub fn only(mut self, event_types: impl IntoIterator<Item: Into<String>>) -> Self {
        self.only.get_or_insert_default().extend(event_types.into_iter().map(Into::into));
        self
    }

    /// Acknowledges test and sandbox events without handling them. By default they reach the
    /// handler, [flagged](crate::Delivery::is_test).
    pub fn skip_test_events(mut self) -> Self {
        self.skips_test_events = true;
        self
    }

    /// Says where the event's type is, if it is not where the scheme expects it.
    pub fn event_type(mut self, field: Field) -> Self {
        self.scheme = self.scheme.event_type(field);
        self
    }

    /// Keeps one more [header](crate::Delivery::headers) with each delivery, and so in the inbox.
    /// The signature and the standard credential headers cannot be kept.
    pub fn keep_header(mut self, name: &'static str) -> Self {
        self.kept_headers.push(name);
        self
    }

    /// Sets how far the signing time may be from now, either way and inclusive. The default is the
    /// provider's, mostly 300 seconds.
    pub fn tolerance(mut self, tolerance: Duration) -> Self {
        self.scheme = self.scheme.tolerance(tolerance);
        self
    }

    /// Sets the largest body in bytes. The default is 2 MiB, or more if the provider sends more.
    pub fn body_limit(mut self, bytes: usize) -> Self {
        self.scheme = self.scheme.body_limit(bytes);
        self
    }

    /// Sets the time in which the whole body must arrive. The default is 10 seconds.
    pub fn body_timeout(mut self, timeout: Duration) -> Self {
        self.body_timeout = timeout;
        self
    }

    /// Sets how long the tenant look-up and each call to the store may take before the sender gets
    /// 503. The default is half of the time that the provider waits, and at most 4 seconds.
    pub fn backend_timeout(mut self, timeout: Duration) -> Self {
        self.backend_timeout = timeout;
        self
    }

    /// Replaces the system clock, for tests and for checking a captured request.
    pub fn clock(mut self, now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        self.clock = Some(Box::new(now));
        self
    }

    /// Sets the URL exactly as the provider has it. Providers that sign the URL need this.
    ///
    /// Only the query is taken from the request, so this holds behind any proxy and in a nested
    /// router. If this URL has a query, the request's must start with it. A URL with no path acts as a [base](Self::public_base_url).
    pub fn public_url(mut self, url: impl AsRef<str>) -> Self {
        self.public_url = Some(PublicUrl::new(url.as_ref(), false));
        self
    }

    /// Sets the start of the public URL, for an endpoint that serves several paths. The request's
    /// path and query follow it. Include any prefix that a proxy or axum's `nest` strips.
    pub fn public_base_url(mut self, base: impl AsRef<str>) -> Self {
        self.public_url = Some(PublicUrl::new(base.as_ref(), true));
        self
    }

    /// Sets the id that the sender gave this endpoint. With it, a Standard Webhooks public key
    /// accepts only `v2a` signatures, which cover the id; without it, only `v1a`.
    pub fn endpoint_id(mut self, id: impl AsRef<str>) -> Self {
        self.endpoint_id = Some(id.as_ref().trim().to_owned());
        self
    }

    /// Sets the token that Meta sends when it checks the URL. It is not the app secret.
    pub fn verify_token(mut self, token: impl Into<Secret>) -> Self {
        self.verify_token = Some(token.into());
        self
    }

    /// Changes or replaces the response to each refusal.
    ///
    /// A refusal never becomes a 2xx, which would lose the event; the default status is put back.
    /// Avoid 3xx, 404 and 410, for which senders disable a subscription.
    ///
    /// ```
    /// let endpoint = hookseal::autosignly::builder()
    ///     .secret("the key")
    ///     .on_refusal(|_refusal, response| *response.body_mut() = "ask support".into())
    ///     .build()?;
    /// # Ok::<(), hookseal::ConfigError>(())
    /// ```
    pub fn on_refusal(
        mut self,
        hook: impl Fn(&Refusal, &mut http::Response<Bytes>) + Send + Sync + 'static,
    ) -> Self {
        self.on_refusal = Some(Box::new(hook));
        self
    }

    /// Checks the scheme, the secrets and the settings, and makes the endpoint.
    pub fn build(self) -> Result<Endpoint<T>, ConfigError> {
        let scheme = self.scheme;
        scheme.validate()?;
        let kept_headers = self.all_kept_headers();
        self.check_settings(&kept_headers)?;
        let keys = match self.lookup {
            Some(lookup) => KeySource::PerTenant(lookup),
            None => {
                let keys = Keyring::new(&scheme, self.endpoint_id.is_some(), &self.secrets)?;
                KeySource::Fixed(ArcSwap::from_pointee(keys))
            }
        };
        let config = Config {
            scheme,
            head_rules: HeadRules::new(&scheme)?,
            keys,
            signed_url: self.public_url.transpose()?.zip(scheme.url_form()),
            endpoint_id: self.endpoint_id,
            kept_headers,
            body_timeout: self.body_timeout,
            backend_timeout: self.backend_timeout,
            verify_token: self.verify_token,
            filter: self.only.as_deref().map(Filter::new).transpose()?,
            skips_test_events: self.skips_test_events,
            clock: self.clock,
            on_refusal: self.on_refusal,
        };
        Ok(Endpoint { config: Arc::new(config), decoder: self.decoder })
    }

    fn all_kept_headers(&self) -> Vec<&'static str> {
        let in_handshakes = self.scheme.handshakes.iter().flat_map(|it| it.fields());
        (self.scheme.fields().chain(in_handshakes).filter_map(Field::header))
            .chain(["content-type"])
            .chain(self.scheme.kept_headers.iter().copied())
            .chain(self.kept_headers.iter().copied())
            .collect()
    }

    fn check_settings(&self, kept_headers: &[&'static str]) -> Result<(), ConfigError> {
        const ZERO: &str = "is zero, which would refuse every delivery";
        const UNUSED: &str = "means nothing to this provider";
        let scheme = &self.scheme;
        let ensure = |holds: bool, name, problem| {
            if holds { Ok(()) } else { Err(ConfigError::Setting { name, problem }) }
        };
        let is_credential = |name: &&str| {
            scheme.signature.is_header(name)
                || ["authorization", "proxy-authorization", "cookie", "x-gitlab-token"]
                    .iter()
                    .any(|it| same_name(name, it))
                || name.to_ascii_lowercase().contains("signature")
        };
        ensure(
            self.lookup.is_none() || self.secrets.is_empty(),
            "tenants",
            "excludes fixed secrets, which would be valid for every tenant",
        )?;
        ensure(!scheme.window().is_zero(), "tolerance", ZERO)?;
        ensure(scheme.body_limit != 0, "body_limit", ZERO)?;
        ensure(!self.body_timeout.is_zero(), "body_timeout", ZERO)?;
        ensure(!self.backend_timeout.is_zero(), "backend_timeout", ZERO)?;
        ensure(
            self.public_url.is_some() || scheme.url_form().is_none(),
            "public_url",
            "is required, because this provider signs the URL that it calls",
        )?;
        ensure(
            self.only.is_none() || scheme.event_type.is_some(),
            "only",
            "needs an event type, and this provider has no fixed one; say where with `event_type`",
        )?;
        ensure(!self.skips_test_events || scheme.test.is_some(), "skip_test_events", UNUSED)?;
        ensure(
            !kept_headers.iter().any(is_credential),
            "keep_header",
            "names a signature or a credential, which must not be stored",
        )?;
        if let Some(id) = &self.endpoint_id {
            ensure(scheme.recipes().iter().any(Recipe::signs_endpoint_id), "endpoint_id", UNUSED)?;
            ensure(!id.is_empty() && !id.contains('.'), "endpoint_id", "is empty or has a dot")?;
        }
        if let Some(token) = &self.verify_token {
            let is_used = scheme.query_challenge.is_some_and(|it| it.token.is_some());
            ensure(is_used, "verify_token", UNUSED)?;
            ensure(!token.text().is_empty(), "verify_token", "is empty")?;
        }
        Ok(())
    }
}

impl<T> fmt::Debug for EndpointBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EndpointBuilder")
            .field("provider", &self.scheme.name)
            .finish_non_exhaustive()
    }
}
