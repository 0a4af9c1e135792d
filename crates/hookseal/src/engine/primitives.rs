//! The calls into the cryptography crates, and nothing else.

use ctutils::CtEq;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use zeroize::Zeroizing;

use super::{Role, key_bytes};
use crate::scheme::{Algorithm, Encoding, Recipe};

/// The signed bytes, in pieces, so that the body is never copied.
pub(crate) trait Pieces<'a>: Iterator<Item = &'a [u8]> {}
impl<'a, I: Iterator<Item = &'a [u8]>> Pieces<'a> for I {}

/// Compares in constant time, and through digests so that the length stays hidden too.
pub(crate) fn same_secret(given: &[u8], secret: &[u8]) -> bool {
    equal(&Sha256::digest(given), &Sha256::digest(secret))
}

#[inline]
fn equal(a: &[u8], b: &[u8]) -> bool {
    a.ct_eq(b).to_bool()
}

/// An HMAC state that is keyed once, and wiped on drop.
#[derive(Clone)]
pub(crate) enum HmacKey {
    Sha1(Hmac<Sha1>),
    Sha256(Hmac<Sha256>),
    Sha512(Box<Hmac<Sha512>>),
}

impl HmacKey {
    fn new(recipe: &Recipe, text: &str) -> Result<Self, &'static str> {
        let key = key_bytes(text, recipe.key, Role::Shared)?;
        match recipe.algorithm {
            Algorithm::HmacSha1 => Hmac::new_from_slice(&key).map(Self::Sha1),
            Algorithm::HmacSha512 => Hmac::new_from_slice(&key).map(Box::new).map(Self::Sha512),
            _ => Hmac::new_from_slice(&key).map(Self::Sha256),
        }
        .map_err(|_| "has a length that HMAC refuses")
    }

    /// Lends out the tag of a message.
    #[inline]
    pub(crate) fn with_tag<'a, R>(
        &self,
        message: impl Pieces<'a>,
        f: impl FnOnce(&[u8]) -> R,
    ) -> R {
        #[inline]
        fn tag<'a, M: Mac + Clone>(keyed: &M, message: impl Pieces<'a>) -> hmac::digest::Output<M> {
            let mut mac = keyed.clone();
            message.for_each(|piece| mac.update(piece));
            mac.finalize().into_bytes()
        }
        match self {
            Self::Sha1(keyed) => f(&tag(keyed, message)),
            Self::Sha256(keyed) => f(&tag(keyed, message)),
            Self::Sha512(keyed) => f(&tag(&**keyed, message)),
        }
    }
}

/// What a receiver holds.
pub(crate) enum VerifyingKey {
    Hmac(HmacKey),
    Token(Zeroizing<Vec<u8>>),
    #[cfg(feature = "ed25519")]
    Ed25519(ed25519_dalek::VerifyingKey, Algorithm),
    #[cfg(feature = "p256")]
    P256(p256::ecdsa::VerifyingKey),
    /// The text, for a user's own `Verifier`.
    Custom(crate::Secret),
}

impl VerifyingKey {
    pub(crate) fn new(recipe: &Recipe, text: &str) -> Result<Self, &'static str> {
        match recipe.algorithm {
            #[cfg(feature = "ed25519")]
            Algorithm::Ed25519 | Algorithm::Ed25519OverSha256 => {
                use ed25519_dalek::{VerifyingKey as Key, pkcs8::DecodePublicKey};
                let key = if is_pem(text) {
                    Key::from_public_key_pem(text).ok()
                } else {
                    Key::try_from(&key_bytes(text, recipe.key, Role::Public)?[..]).ok()
                };
                // Anyone can sign for a key of small order.
                let key = key.filter(|key| !key.is_weak()).ok_or("is not an Ed25519 public key")?;
                Ok(Self::Ed25519(key, recipe.algorithm))
            }
            #[cfg(feature = "p256")]
            Algorithm::EcdsaP256 => {
                use p256::{ecdsa::VerifyingKey as Key, pkcs8::DecodePublicKey};
                let key = if is_pem(text) {
                    Key::from_public_key_pem(text).ok()
                } else {
                    Key::from_public_key_der(&key_bytes(text, recipe.key, Role::Public)?).ok()
                };
                key.map(Self::P256).ok_or("is not a P-256 public key")
            }
            Algorithm::PlainToken => key_bytes(text, recipe.key, Role::Shared).map(Self::Token),
            _ => HmacKey::new(recipe, text).map(Self::Hmac),
        }
    }

    /// Whether any of the signatures is this key's. A shared key hashes the message once.
    #[inline]
    pub(crate) fn signed_any<'a, 's>(
        &self,
        message: impl Pieces<'a>,
        mut signatures: impl Iterator<Item = &'s [u8]>,
        encoding: Encoding,
    ) -> bool {
        let mut any =
            |test: &dyn Fn(&[u8]) -> bool| signatures.any(|it| encoding.decodes_to(it, test));
        match self {
            Self::Hmac(key) => key.with_tag(message, |tag| any(&|it| equal(tag, it))),
            Self::Token(token) => any(&|it| same_secret(it, token)),
            #[cfg(feature = "ed25519")]
            Self::Ed25519(key, algorithm) => with_ed25519_input(*algorithm, message, |input| {
                use ed25519_dalek::{Signature, ed25519::signature::MultipartVerifier};
                any(&|it| {
                    Signature::from_slice(it)
                        .and_then(|it| key.multipart_verify(input, &it))
                        .is_ok()
                })
            }),
            #[cfg(feature = "p256")]
            Self::P256(key) => {
                use p256::ecdsa::{Signature, signature::hazmat::PrehashVerifier};
                let digest = sha256(message);
                any(&|it| {
                    Signature::from_der(it).and_then(|it| key.verify_prehash(&digest, &it)).is_ok()
                })
            }
            Self::Custom(_) => false,
        }
    }
}

/// What a sender holds.
#[derive(Clone)]
pub(crate) enum SigningKey {
    Hmac(HmacKey),
    Token(Zeroizing<Vec<u8>>),
    #[cfg(feature = "ed25519")]
    Ed25519(ed25519_dalek::SigningKey, Algorithm),
    #[cfg(feature = "p256")]
    P256(p256::ecdsa::SigningKey),
}

impl SigningKey {
    pub(crate) fn new(recipe: &Recipe, text: &str) -> Result<Self, &'static str> {
        match recipe.algorithm {
            #[cfg(feature = "ed25519")]
            Algorithm::Ed25519 | Algorithm::Ed25519OverSha256 => {
                use ed25519_dalek::{SigningKey as Key, pkcs8::DecodePrivateKey};
                let key = if is_pem(text) {
                    Key::from_pkcs8_pem(text).ok()
                } else {
                    let bytes = key_bytes(text, recipe.key, Role::Private)?;
                    let pair = || Key::from_keypair_bytes(bytes[..].try_into().ok()?).ok();
                    Key::try_from(&bytes[..]).ok().or_else(pair)
                };
                Ok(Self::Ed25519(key.ok_or("is not an Ed25519 private key")?, recipe.algorithm))
            }
            #[cfg(feature = "p256")]
            Algorithm::EcdsaP256 => {
                use p256::SecretKey as Key;
                let key = if is_pem(text) {
                    Key::from_pem(text).ok()
                } else {
                    let bytes = key_bytes(text, recipe.key, Role::Private)?;
                    Key::from_der(&bytes).ok().or_else(|| Key::from_slice(&bytes).ok())
                };
                Ok(Self::P256(key.ok_or("is not a P-256 private key")?.into()))
            }
            Algorithm::PlainToken => key_bytes(text, recipe.key, Role::Shared).map(Self::Token),
            _ => HmacKey::new(recipe, text).map(Self::Hmac),
        }
    }

    pub(crate) fn sign<'a>(&self, message: impl Pieces<'a>) -> Option<Vec<u8>> {
        match self {
            Self::Token(token) => Some(token.to_vec()),
            Self::Hmac(key) => Some(key.with_tag(message, <[u8]>::to_vec)),
            #[cfg(feature = "ed25519")]
            Self::Ed25519(key, algorithm) => with_ed25519_input(*algorithm, message, |input| {
                use ed25519_dalek::ed25519::signature::MultipartSigner;
                Some(key.try_multipart_sign(input).ok()?.to_bytes().to_vec())
            }),
            #[cfg(feature = "p256")]
            Self::P256(key) => {
                use p256::ecdsa::{DerSignature, signature::hazmat::PrehashSigner};
                let signature: DerSignature = key.sign_prehash(&sha256(message)).ok()?;
                Some(signature.as_bytes().to_vec())
            }
        }
    }

    pub(crate) fn public_key(&self) -> Option<Vec<u8>> {
        match self {
            Self::Hmac(_) | Self::Token(_) => None,
            #[cfg(feature = "ed25519")]
            Self::Ed25519(key, _) => Some(key.verifying_key().to_bytes().to_vec()),
            #[cfg(feature = "p256")]
            Self::P256(key) => {
                use p256::pkcs8::EncodePublicKey;
                Some(key.verifying_key().to_public_key_der().ok()?.into_vec())
            }
        }
    }
}

#[cfg(any(feature = "ed25519", feature = "p256"))]
fn is_pem(text: &str) -> bool {
    text.starts_with("-----BEGIN")
}

#[cfg(any(feature = "ed25519", feature = "p256"))]
fn sha256<'a>(message: impl Pieces<'a>) -> [u8; 32] {
    message.fold(Sha256::new(), Digest::chain_update).finalize().into()
}

#[cfg(feature = "ed25519")]
fn with_ed25519_input<'a, R>(
    algorithm: Algorithm,
    message: impl Pieces<'a>,
    f: impl FnOnce(&[&[u8]]) -> R,
) -> R {
    if algorithm == Algorithm::Ed25519OverSha256 {
        f(&[&sha256(message)])
    } else {
        f(&message.collect::<smallvec::SmallVec<[_; 8]>>())
    }
}
