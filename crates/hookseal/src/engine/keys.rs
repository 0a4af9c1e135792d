//! An endpoint's secrets, checked and ready for use.

use jiff::Timestamp;

use super::primitives::VerifyingKey;
use crate::scheme::Recipe;
use crate::{ConfigError, Scheme, Secret};

/// One secret under one recipe. A secret that several recipes can read gives several keys.
pub(crate) struct Key {
    pub(crate) secret_index: usize,
    pub(crate) until: Option<Timestamp>,
    pub(crate) recipe: usize,
    pub(crate) material: VerifyingKey,
}

impl Key {
    /// The hexadecimal HMAC of some text, if this is an HMAC key.
    pub(crate) fn hex_tag(&self, text: &str) -> Option<String> {
        let VerifyingKey::Hmac(key) = &self.material else { return None };
        Some(key.with_tag([text.as_bytes()].into_iter(), |tag| const_hex::encode(tag)))
    }
}

pub(crate) struct Keyring(pub(crate) Vec<Key>);

impl Keyring {
    pub(crate) fn new(
        scheme: &Scheme,
        has_endpoint_id: bool,
        secrets: &[Secret],
    ) -> Result<Self, ConfigError> {
        let mut keys = Vec::with_capacity(secrets.len());
        for (secret_index, secret) in secrets.iter().enumerate() {
            let key =
                |(recipe, material)| Key { secret_index, until: secret.until, recipe, material };
            let read = match scheme.custom {
                Some(verifier) => checked_text(scheme, secret)
                    .and_then(|text| verifier.check_secret(text))
                    .map(|()| vec![(0, VerifyingKey::Custom(secret.clone()))]),
                None => usable_recipes(scheme, secret, VerifyingKey::new),
            };
            let mut read = read.map_err(|problem| ConfigError::Secret {
                provider: scheme.name,
                index: secret_index,
                problem,
            })?;
            // The configuration picks between a recipe that is bound to the endpoint and an older
            // one that is not, so that a request cannot.
            let is_bound =
                |at: usize| scheme.recipes().get(at).is_some_and(Recipe::signs_endpoint_id);
            if read.iter().any(|(recipe, _)| is_bound(*recipe)) {
                read.retain(|(recipe, _)| is_bound(*recipe) == has_endpoint_id);
            }
            if read.is_empty() {
                return Err(ConfigError::Setting {
                    name: "endpoint_id",
                    problem: "is required, because this scheme signs it",
                });
            }
            keys.extend(read.into_iter().map(key));
        }
        if keys.is_empty() { Err(ConfigError::NoSecret) } else { Ok(Self(keys)) }
    }
}

/// Reads a secret under each recipe that can, for a receiver or a signer. At least one must.
pub(crate) fn usable_recipes<K>(
    scheme: &Scheme,
    secret: &Secret,
    read: fn(&Recipe, &str) -> Result<K, &'static str>,
) -> Result<Vec<(usize, K)>, &'static str> {
    let text = checked_text(scheme, secret)?;
    let looks_asymmetric = text.starts_with("whpk_") || text.starts_with("whsk_");
    let mut keys = Vec::new();
    let mut problem = "cannot be used, because this scheme has no recipe to sign by";
    for (at, recipe) in scheme.recipes().iter().enumerate() {
        match read(recipe, text) {
            Ok(key) => keys.push((at, key)),
            // Report the complaint of the recipe that the secret was meant for.
            Err(it) if at == 0 || (looks_asymmetric && recipe.algorithm.is_public_key()) => {
                problem = it;
            }
            Err(_) => {}
        }
    }
    if keys.is_empty() { Err(problem) } else { Ok(keys) }
}

fn checked_text<'a>(scheme: &Scheme, secret: &'a Secret) -> Result<&'a str, &'static str> {
    match secret.text() {
        // Quotes stay in the value when a tool reads `SECRET=""` without a shell.
        "" | "\"\"" | "''" => Err("is empty; check that the variable or file that holds it is set"),
        text if scheme.known_secrets.contains(&text) => {
            Err("is a bare prefix or a published test secret, with which anyone could sign")
        }
        text => Ok(text),
    }
}
