//! Where a signature is, and how it is made.

use std::ops::RangeInclusive;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

/// The header that carries the signatures, and their encoding.
///
/// Any scheme's header may list several entries, on one line or more, apart by commas, semicolons
/// or spaces. Entries that are junk or carry an unknown label are skipped.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Signature {
    pub(crate) header: &'static str,
    pub(crate) encoding: Encoding,
    pub(crate) separator: &'static str,
    pub(crate) numbered: bool,
    pub(crate) selector: Option<&'static str>,
}

impl Signature {
    /// Signatures in hexadecimal.
    pub const fn hex(header: &'static str) -> Self {
        Self { header, encoding: Encoding::Hex, separator: ",", numbered: false, selector: None }
    }

    /// Signatures in standard, padded base64.
    pub const fn base64(header: &'static str) -> Self {
        Self { encoding: Encoding::Base64, ..Self::hex(header) }
    }

    /// The header holds the secret itself, for [`Algorithm::PlainToken`].
    pub const fn plain(header: &'static str) -> Self {
        Self { encoding: Encoding::Plain, ..Self::hex(header) }
    }

    /// Sets what a signer writes between entries. The default is a comma.
    pub const fn separator(self, separator: &'static str) -> Self {
        Self { separator, ..self }
    }

    /// Each signature has a header of its own: this name followed by 1, 2 and so on.
    pub const fn numbered(self) -> Self {
        Self { numbered: true, ..self }
    }

    /// Names a header whose comma-separated items [select a recipe](Recipe::selected_by). Without
    /// that header the first recipe applies, and if it selects none the request is refused.
    pub const fn selector(self, header: &'static str) -> Self {
        Self { selector: Some(header), ..self }
    }

    #[inline]
    pub(crate) fn is_header(&self, sent: &str) -> bool {
        if !self.numbered {
            return crate::head::same_name(sent, self.header);
        }
        sent.split_at_checked(self.header.len()).is_some_and(|(name, number)| {
            crate::head::same_name(name, self.header) && number.parse::<u16>().is_ok()
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Hex,
    Base64,
    Plain,
}

impl Encoding {
    /// Whether `text` is as long as the encoding of so many bytes.
    #[inline]
    pub(crate) fn could_hold(self, text: &[u8], bytes: RangeInclusive<usize>) -> bool {
        let encoded = |len: usize| if self == Self::Hex { len * 2 } else { len.div_ceil(3) * 4 };
        (encoded(*bytes.start())..=encoded(*bytes.end())).contains(&text.len())
    }

    /// Decodes a signature and tests it. Junk fails.
    #[inline]
    pub(crate) fn decodes_to(self, text: &[u8], test: impl FnOnce(&[u8]) -> bool) -> bool {
        // The longest is ECDSA on P-256 in DER.
        let mut buffer = [0; 72];
        let decoded = match self {
            Self::Hex => (buffer.get_mut(..text.len() / 2))
                .and_then(|out| const_hex::decode_to_slice(text, out).ok().map(|()| &*out)),
            Self::Base64 => STANDARD.decode_slice(text, &mut buffer).ok().map(|len| &buffer[..len]),
            Self::Plain => Some(text),
        };
        decoded.is_some_and(test)
    }

    pub(crate) fn encode(self, bytes: &[u8]) -> String {
        match self {
            Self::Hex => const_hex::encode(bytes),
            Self::Base64 => STANDARD.encode(bytes),
            Self::Plain => String::from_utf8_lossy(bytes).into_owned(),
        }
    }
}

/// One way to make a signature: an algorithm over a sequence of parts.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Recipe {
    pub(crate) algorithm: Algorithm,
    pub(crate) parts: &'static [Part],
    pub(crate) label: &'static str,
    pub(crate) key: KeyFormat,
    pub(crate) selected_by: &'static str,
}

impl Recipe {
    /// Signs the parts, joined with nothing between them.
    pub const fn new(algorithm: Algorithm, parts: &'static [Part]) -> Self {
        Self { algorithm, parts, label: "", key: KeyFormat::Text, selected_by: "" }
    }

    /// Signs the parts with HMAC-SHA256, as most providers do.
    pub const fn hmac_sha256(parts: &'static [Part]) -> Self {
        Self::new(Algorithm::HmacSha256, parts)
    }

    /// Sets the text in front of each signature, such as `sha256=` or `v1,`.
    pub const fn label(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    /// Sets the item of the [selector header](Signature::selector) that picks this recipe.
    pub const fn selected_by(self, item: &'static str) -> Self {
        Self { selected_by: item, ..self }
    }

    pub(crate) fn signs_body(&self) -> bool {
        let hash_is_signed = self.parts.iter().any(|part| matches!(part, Part::Url(_)));
        self.algorithm != Algorithm::PlainToken
            && self.parts.iter().any(|part| match part {
                Part::Body => true,
                Part::SortedFormOrHashIn(_) => hash_is_signed,
                _ => false,
            })
    }

    pub(crate) fn signs_endpoint_id(&self) -> bool {
        self.parts.contains(&Part::EndpointId)
    }

    pub(crate) fn signs_header(&self, name: &str) -> bool {
        let is_it = |part: &Part| matches!(part, Part::Header(it) if it.eq_ignore_ascii_case(name));
        self.parts.iter().any(is_it)
    }
}

/// A signature algorithm.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// HMAC with SHA-1.
    HmacSha1,
    /// HMAC with SHA-256.
    HmacSha256,
    /// HMAC with SHA-512.
    HmacSha512,
    /// Ed25519. The key is the 32 bytes of the public key.
    #[cfg(feature = "ed25519")]
    Ed25519,
    /// Ed25519 over the SHA-256 of the parts.
    #[cfg(feature = "ed25519")]
    Ed25519OverSha256,
    /// ECDSA on P-256 with SHA-256, with signatures in DER. The key is a `SubjectPublicKeyInfo`.
    #[cfg(feature = "p256")]
    EcdsaP256,
    /// No signature: the sender sends the secret itself. It covers nothing, so only a scheme that
    /// is named as weak can use it.
    PlainToken,
}

/// What differs between algorithms, apart from the arithmetic.
pub(crate) struct Traits {
    pub(crate) name: &'static str,
    pub(crate) signature_lengths: RangeInclusive<usize>,
    /// The feature that provides it, which only public-key algorithms have.
    pub(crate) feature: Option<&'static str>,
}

impl Algorithm {
    #[inline]
    pub(crate) fn traits(self) -> Traits {
        let (name, signature_lengths, feature) = match self {
            Self::HmacSha1 => ("HMAC-SHA1", 20..=20, None),
            Self::HmacSha256 => ("HMAC-SHA256", 32..=32, None),
            Self::HmacSha512 => ("HMAC-SHA512", 64..=64, None),
            #[cfg(feature = "ed25519")]
            Self::Ed25519 | Self::Ed25519OverSha256 => ("Ed25519", 64..=64, Some("ed25519")),
            #[cfg(feature = "p256")]
            Self::EcdsaP256 => ("ECDSA P-256", 8..=72, Some("p256")),
            Self::PlainToken => ("plain token", 0..=0, None),
        };
        Traits { name, signature_lengths, feature }
    }

    #[inline]
    pub(crate) fn is_public_key(self) -> bool {
        self.traits().feature.is_some()
    }
}

/// One piece of the signed bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// Fixed text.
    Text(&'static str),
    /// The [signing time](super::SignedTime), exactly as the request writes it.
    Time,
    /// A header's value. The request must have it.
    Header(&'static str),
    /// The body's bytes.
    Body,
    /// The request's method.
    Method,
    /// The URL that the sender called. The endpoint needs a
    /// [public URL](crate::EndpointBuilder::public_url).
    Url(UrlForm),
    /// The [endpoint id](crate::EndpointBuilder::endpoint_id) from the configuration.
    EndpointId,
    /// A form's distinct fields in sorted order, each as its name and then its value. If the URL's
    /// query ends in this parameter (or starts with it, under a fixed path), it is instead nothing, and the parameter must be the body's
    /// SHA-256 in hexadecimal.
    SortedFormOrHashIn(&'static str),
}

/// How the sender writes the URL that it signs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum UrlForm {
    /// As it called it.
    Exact,
    /// With or without the port.
    PortOptional,
    /// With the percent-escapes of these characters decoded, and others left.
    Unescaping(&'static str),
}

/// How the text that a dashboard shows becomes a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyFormat {
    /// The key is the text itself, with any prefix, whatever it looks like.
    Text,
    /// The key is the text decoded from hexadecimal.
    Hex,
    /// The key is the text decoded from base64, with or without padding.
    Base64,
    /// Base64 after a prefix: `whsec_` (optional) for a shared secret, `whpk_` for a public key and
    /// `whsk_` for a private one.
    StandardWebhooks,
}
