//! Reads what a request's head presents, and refuses what can be refused without the body.

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use smallvec::SmallVec;

use crate::head::{Single, same_name};
use crate::scheme::{Encoding, Field, SignedTime, TimePlace};
use crate::{ConfigError, Head, Scheme, VerifyError};

/// Docusign sends one signature for each of up to 100 keys. Each costs one comparison.
const MAX_SIGNATURES: usize = 100;
/// Each of these costs a public-key operation, and with Ed25519 a pass over the body.
const MAX_PUBLIC_KEY_SIGNATURES: usize = 4;
const MAX_WATCHED: usize = 6;
/// ECDSA on P-256 in DER.
const LONGEST_SIGNATURE: usize = 72;

/// A scheme's headers that must have a single value, listed once at start-up.
pub(crate) struct HeadRules {
    watched: Vec<Watched>,
}

struct Watched {
    name: &'static str,
    is_required: bool,
}

impl HeadRules {
    pub(crate) fn new(scheme: &Scheme) -> Result<Self, ConfigError> {
        let required = scheme.signed_headers().chain(scheme.time_header());
        let ids = scheme.id.into_iter().flat_map(Field::places).filter_map(Field::header);
        let optional = ids.chain(scheme.signature.selector);
        let mut watched = Vec::<Watched>::new();
        for (name, is_required) in
            required.map(|it| (it, true)).chain(optional.map(|it| (it, false)))
        {
            if !watched.iter().any(|it| same_name(it.name, name)) {
                watched.push(Watched { name, is_required });
            }
        }
        if watched.len() > MAX_WATCHED {
            let problem = "depends on more than six headers; implement `Verifier` for it";
            return Err(ConfigError::Scheme { provider: scheme.name, problem });
        }
        Ok(Self { watched })
    }

    #[inline]
    fn slot(&self, name: &str) -> Option<usize> {
        self.watched.iter().position(|it| same_name(name, it.name))
    }
}

impl Scheme {
    /// Visits the request's headers under the scheme's usual names.
    #[inline]
    pub(crate) fn each_header<'a>(&self, head: Head<'a>, mut visit: impl FnMut(&'a str, &'a [u8])) {
        let mut has_usual_names = self.aliases.is_empty();
        if !has_usual_names {
            head.each_header(|name, _| has_usual_names |= self.signature.is_header(name));
        }
        if has_usual_names {
            return head.each_header(visit);
        }
        head.each_header(|name, value| {
            let pair =
                |(usual, other): &&(&str, &str)| same_name(name, usual) || same_name(name, other);
            match self.aliases.iter().find(pair) {
                Some((usual, other)) if same_name(name, other) => visit(usual, value),
                Some(_) => {}
                None => visit(name, value),
            }
        });
    }
}

struct Candidate {
    recipe: usize,
    len: usize,
    bytes: [u8; LONGEST_SIGNATURE],
}

/// The signatures, time and signed headers of one request.
pub(crate) struct Presented<'a> {
    scheme: &'a Scheme,
    rules: &'a HeadRules,
    values: [Single<'a>; MAX_WATCHED],
    time: Single<'a>,
    has_signature_header: bool,
    entries: usize,
    candidates: SmallVec<[Candidate; 4]>,
    pub(crate) signed_at: Option<Timestamp>,
}

impl<'a> Presented<'a> {
    /// An empty value for [`Self::read`] to fill where it stands, since it is too large to move.
    #[inline]
    pub(crate) fn new(scheme: &'a Scheme, rules: &'a HeadRules) -> Self {
        Self {
            scheme,
            rules,
            values: [Single::Absent; MAX_WATCHED],
            time: Single::Absent,
            has_signature_header: false,
            entries: 0,
            candidates: SmallVec::new(),
            signed_at: None,
        }
    }

    pub(crate) fn read(
        &mut self,
        head: Head<'a>,
        now: impl FnOnce() -> Timestamp,
    ) -> Result<(), VerifyError> {
        let (scheme, rules) = (self.scheme, self.rules);
        scheme.each_header(head, |name, value| {
            if let Some(slot) = rules.slot(name) {
                self.values[slot].see(value);
            } else if scheme.signature.is_header(name) {
                self.has_signature_header = true;
                self.read_entries(value.trim_ascii());
            }
        });
        if let Some(verifier) = scheme.custom {
            return self.check_watched().and_then(|()| verifier.check_head(head));
        }
        if !self.has_signature_header {
            return Err(VerifyError::MissingHeader { name: scheme.signature.header });
        }
        self.check_watched()?;
        self.check_signatures()?;
        self.check_time(now)
    }

    /// A watched header's value, or nothing.
    #[inline]
    pub(crate) fn header(&self, name: &str) -> &'a [u8] {
        self.rules.slot(name).and_then(|slot| self.values[slot].value()).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn time_text(&self) -> &'a [u8] {
        self.time.value().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn signatures(&self, recipe: usize) -> impl Iterator<Item = &[u8]> {
        self.candidates.iter().filter(move |it| it.recipe == recipe).map(|it| &it.bytes[..it.len])
    }

    fn read_entries(&mut self, mut line: &'a [u8]) {
        let scheme = self.scheme;
        if scheme.signature.encoding == Encoding::Plain {
            let digest = Sha256::digest(line);
            return self.add_candidate(0, |bytes| {
                bytes[..digest.len()].copy_from_slice(&digest);
                Some(digest.len())
            });
        }
        let time_label = match scheme.time.map(|time| time.place) {
            Some(TimePlace::Entry(label)) => Some(label),
            _ => None,
        };
        while !line.is_empty() && self.entries <= MAX_SIGNATURES {
            // A label can end in a separator, as `v1,` does, so labels are matched first.
            let mut end = None;
            let mut value_after = |label: &str| {
                let rest = line.strip_prefix(label.as_bytes())?;
                let value = &rest[..entry_end(rest)];
                end = Some(label.len() + value.len());
                Some(value)
            };
            if let Some(time) = time_label.and_then(&mut value_after) {
                self.time.see(time);
            }
            let before = self.candidates.len();
            for (at, recipe) in scheme.recipes().iter().enumerate() {
                if let Some(text) = value_after(recipe.label) {
                    self.add_candidate(at, |bytes| scheme.signature.encoding.decode(text, bytes));
                }
            }
            self.entries += usize::from(self.candidates.len() != before);
            let end = end.unwrap_or_else(|| entry_end(line));
            line = line.get(end + 1..).unwrap_or_default();
        }
    }

    #[inline]
    fn add_candidate(&mut self, recipe: usize, fill: impl FnOnce(&mut [u8]) -> Option<usize>) {
        let lengths = self.scheme.recipes()[recipe].algorithm.traits().signature_lengths;
        let mut bytes = [0; LONGEST_SIGNATURE];
        if let Some(len) = fill(&mut bytes).filter(|len| lengths.contains(len)) {
            self.candidates.push(Candidate { recipe, len, bytes });
        }
    }

    #[inline]
    fn check_watched(&self) -> Result<(), VerifyError> {
        for (&Watched { name, is_required }, value) in self.rules.watched.iter().zip(self.values) {
            match value {
                Single::Absent | Single::One([]) if is_required => {
                    return Err(VerifyError::MissingHeader { name });
                }
                Single::Absent => {}
                Single::One(text) if text.is_ascii() || str::from_utf8(text).is_ok() => {}
                Single::One(_) | Single::Conflict => {
                    return Err(VerifyError::MalformedHeader {
                        name,
                        expected: "one value, in UTF-8",
                    });
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn check_signatures(&mut self) -> Result<(), VerifyError> {
        let (signature, recipes) = (&self.scheme.signature, self.scheme.recipes());
        if let Some(name) = signature.selector {
            let selected = self.selected_recipe(name).ok_or(VerifyError::MalformedHeader {
                name,
                expected: "an algorithm that the provider documents",
            })?;
            self.candidates.retain(|it| it.recipe == selected);
        }
        if self.entries > MAX_SIGNATURES {
            return Err(VerifyError::TooManySignatures { limit: MAX_SIGNATURES });
        }
        let costly =
            self.candidates.iter().filter(|it| recipes[it.recipe].algorithm.is_public_key());
        if costly.count() > MAX_PUBLIC_KEY_SIGNATURES {
            return Err(VerifyError::TooManySignatures { limit: MAX_PUBLIC_KEY_SIGNATURES });
        }
        if self.candidates.is_empty() {
            return Err(VerifyError::MalformedHeader {
                name: signature.header,
                expected: "a whole signature with this provider's label and encoding",
            });
        }
        Ok(())
    }

    fn selected_recipe(&self, selector: &str) -> Option<usize> {
        let items = self.header(selector);
        if items.is_empty() {
            return Some(0);
        }
        self.scheme.recipes().iter().position(|recipe| {
            items
                .split(|&byte| byte == b',')
                .any(|it| it.trim_ascii() == recipe.selected_by.as_bytes())
        })
    }

    #[inline]
    fn check_time(&mut self, now: impl FnOnce() -> Timestamp) -> Result<(), VerifyError> {
        let Some(time) = self.scheme.time else { return Ok(()) };
        let name = match time.place {
            TimePlace::Header(name) => {
                self.time = Single::One(self.header(name));
                name
            }
            TimePlace::Entry(_) => self.scheme.signature.header,
            TimePlace::Body(_) => return Ok(()),
        };
        let Some(signed_at) = time.parse(self.time_text()) else {
            return Err(VerifyError::MalformedHeader { name, expected: time.expected() });
        };
        self.signed_at = Some(signed_at);
        SignedTime::check(Some(time), signed_at, now(), self.scheme.tolerance())
    }
}

#[inline]
fn entry_end(text: &[u8]) -> usize {
    memchr::memchr3(b',', b' ', b';', text).unwrap_or(text.len())
}
