//! Plays the sender, from the same data that the verifier reads.

mod sample;

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Request};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use crate::content::is_form;
use crate::engine::{
    Message, Role, SigningKey, body_hash, has_form_type, key_text, sorted_form, url_variants,
    usable_recipes,
};
use crate::scheme::{Encoding, Field, TimePlace};
use crate::{ConfigError, Head, Scheme, Secret, SignError, VerifyError};

/// Signs requests as a provider would, for tests and tools.
///
/// ```
/// use hookseal::{Endpoint, Signer, providers};
///
/// let signer = Signer::new(providers::GITHUB, "the secret")?.event_type("push");
/// let request = signer.post("/webhooks/github", r#"{"ref":"refs/heads/main"}"#)?;
///
/// let hook = Endpoint::new(providers::GITHUB, "the secret")?.accept(&request, *request.body())?;
/// assert_eq!(hook.event_type(), Some("push"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Signer {
    scheme: Scheme,
    /// For each secret, its key under each recipe that can read it.
    keys: Vec<Vec<(usize, SigningKey)>>,
    time: Option<Timestamp>,
    id: Option<String>,
    event_type: Option<String>,
    endpoint_id: Option<String>,
}

impl Signer {
    /// A signer with the endpoint's secret.
    ///
    /// For a public-key provider give the private key: in PEM, or written as the provider writes
    /// its public keys (`whsk_…` for Standard Webhooks).
    pub fn new(scheme: Scheme, secret: impl Into<Secret>) -> Result<Self, ConfigError> {
        scheme.validate()?;
        let keys = Vec::new();
        Self { scheme, keys, time: None, id: None, event_type: None, endpoint_id: None }
            .and_secret(secret)
    }

    /// Signs with one more secret, as a sender does during a rotation. Where the secret itself is
    /// sent, as a plain token, only the first is used.
    pub fn and_secret(mut self, secret: impl Into<Secret>) -> Result<Self, ConfigError> {
        let (provider, index) = (self.scheme.name, self.keys.len());
        let keys = usable_recipes(&self.scheme, &secret.into(), SigningKey::new)
            .map_err(|problem| ConfigError::Secret { provider, index, problem })?;
        self.keys.push(keys);
        Ok(self)
    }

    /// Signs as of this time instead of now.
    pub fn at(self, time: Timestamp) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Sets the id, where it travels in a header, and in a [sample](Self::sample). By default each
    /// request gets a new one.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Sets the event's type, where it travels in a header, and in a [sample](Self::sample).
    pub fn event_type(self, event_type: impl Into<String>) -> Self {
        Self { event_type: Some(event_type.into()), ..self }
    }

    /// Signs for this [endpoint id](crate::EndpointBuilder::endpoint_id).
    pub fn endpoint_id(self, id: impl Into<String>) -> Self {
        Self { endpoint_id: Some(id.into()), ..self }
    }

    /// Writes 32 random bytes of yours as a secret or private key that [`new`](Self::new) takes
    /// for this scheme.
    pub fn secret_from(scheme: &Scheme, random: &[u8; 32]) -> String {
        let recipe = scheme.recipes().first();
        let is_private = recipe.is_some_and(|it| it.algorithm.is_public_key());
        let format = recipe.map_or(crate::scheme::KeyFormat::Text, |it| it.key);
        key_text(random, format, if is_private { Role::Private } else { Role::Shared })
    }

    /// The public key that a receiver needs, as the provider's dashboard would show it. `None` if
    /// the first secret is a shared one.
    pub fn public_key(&self) -> Option<String> {
        let (recipe, key) = self.keys.first()?.first()?;
        Some(key_text(&key.public_key()?, self.scheme.recipes()[*recipe].key, Role::Public))
    }

    /// Makes a signed POST. `url` can be a bare path unless the provider signs the URL.
    pub fn post<B: AsRef<[u8]>>(&self, url: &str, body: B) -> Result<Request<B>, SignError> {
        let mut request = Request::post(url).body(body)?;
        self.sign(&mut request)?;
        Ok(request)
    }

    /// Adds the signature, the time and the other headers that the provider sends. The body stays
    /// as it is, so where the signing time lives in the body, put it there yourself.
    pub fn sign<B: AsRef<[u8]>>(&self, request: &mut Request<B>) -> Result<(), SignError> {
        let scheme = &self.scheme;
        let time = scheme.time.map(|it| it.write(self.now())).unwrap_or_default();
        self.add_headers(request, &time)?;
        let (url, sorted_form) = self.signed_url_and_form(request)?;

        let head = Head::from(&*request);
        if let Some(name) = scheme.signed_headers().find(|name| head.header(name).is_none()) {
            return Err(VerifyError::MissingHeader { name }.into());
        }
        let message = Message {
            time: time.as_bytes(),
            header: |name: &str| head.header(name).unwrap_or_default().as_bytes(),
            body: request.body().as_ref(),
            method: head.method(),
            url: &url,
            endpoint_id: self.endpoint_id.as_deref().unwrap_or_default(),
            sorted_form: &sorted_form,
        };
        let mut entries = Vec::new();
        if let Some(TimePlace::Entry(label)) = scheme.time.map(|it| it.place) {
            entries.push(format!("{label}{time}"));
        }
        let selector = scheme.signature.selector.and_then(|name| head.header(name));
        let selected = selector.and_then(|value| scheme.selected_recipe(value.as_bytes()));
        let count = if scheme.signature.encoding == Encoding::Plain { 1 } else { usize::MAX };
        for keys in self.keys.iter().take(count) {
            let fits = |at: usize| {
                scheme.recipes()[at].signs_endpoint_id() == self.endpoint_id.is_some()
                    && selected.is_none_or(|selected| selected == at)
            };
            let (at, key) =
                keys.iter().find(|it| fits(it.0)).or(keys.first()).ok_or(SignError::Key)?;
            let recipe = &scheme.recipes()[*at];
            let signature = key.sign(message.pieces(recipe)).ok_or(SignError::Key)?;
            entries.push(recipe.label.to_owned() + &scheme.signature.encoding.encode(&signature));
        }

        let header = scheme.signature.header;
        let lines = match scheme.signature.numbered {
            true => (1..).map(|number| format!("{header}{number}")).zip(entries).collect(),
            false => vec![(header.to_owned(), entries.join(scheme.signature.separator))],
        };
        for (name, value) in lines {
            // Keeps it out of the request's `Debug`; with a plain token it is the secret itself.
            set_header(request, &name, &value)?.set_sensitive(true);
        }
        Ok(())
    }

    fn now(&self) -> Timestamp {
        self.time.unwrap_or_else(Timestamp::now)
    }

    fn id_or_new(&self) -> String {
        // Each `RandomState` has its own keys, which is enough for an id that is no secret.
        self.id.clone().unwrap_or_else(|| format!("evt_{:016x}", RandomState::new().hash_one(())))
    }

    fn add_headers<B: AsRef<[u8]>>(
        &self,
        request: &mut Request<B>,
        time: &str,
    ) -> Result<(), SignError> {
        let scheme = &self.scheme;
        let header_of = |field: Option<Field>| field?.places().first()?.header();
        if let Some(name) = scheme.time_header() {
            set_header(request, name, time)?;
        }
        if let Some(name) = header_of(scheme.id)
            && (self.id.is_some() || !request.headers().contains_key(name))
        {
            set_header(request, name, &self.id_or_new())?;
        }
        if let (Some(name), Some(event_type)) = (header_of(scheme.event_type), &self.event_type) {
            set_header(request, name, event_type)?;
        }
        let content_type = match scheme.form {
            Some(_) if is_form(request.body().as_ref()) => "application/x-www-form-urlencoded",
            _ => "application/json",
        };
        request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
        Ok(())
    }

    /// Also puts the body's hash into the request's URL, if the scheme wants it there.
    fn signed_url_and_form<B: AsRef<[u8]>>(
        &self,
        request: &mut Request<B>,
    ) -> Result<(String, Vec<u8>), SignError> {
        let Some(url_form) = self.scheme.url_form() else { return Ok(Default::default()) };
        request.uri().scheme().ok_or(SignError::RelativeUrl)?;
        let mut url = request.uri().to_string();
        let mut form = Vec::new();
        if let Some(name) = self.scheme.body_hash_parameter() {
            let head = Head::from(&*request);
            let is_bare = request.body().as_ref().is_empty() || has_form_type(head);
            if !is_bare && body_hash(head, name, true).is_none() {
                let joint = if head.query().is_some() { '&' } else { '?' };
                let hash = const_hex::encode(Sha256::digest(request.body()));
                url = format!("{url}{joint}{name}={hash}");
                *request.uri_mut() = url.parse().map_err(http::Error::from)?;
            }
            let head = Head::from(&*request);
            form = sorted_form(head, request.body().as_ref(), name, true)?;
        }
        Ok((url_variants(url, url_form).next().unwrap_or_default(), form))
    }
}

fn set_header<'r, B>(
    request: &'r mut Request<B>,
    name: &str,
    value: &str,
) -> Result<&'r mut HeaderValue, http::Error> {
    let (name, value) = (HeaderName::try_from(name)?, HeaderValue::try_from(value.as_bytes())?);
    request.headers_mut().remove(&name);
    Ok(request.headers_mut().entry(name).or_insert(value))
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer").field("provider", &self.scheme.name).finish_non_exhaustive()
    }
}
