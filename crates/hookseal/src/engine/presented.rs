//! Reads what a request's head presents, and refuses what can be refused without the body.

use jiff::Timestamp;
use smallvec::SmallVec;

use super::head_rules::{HeadRules, MAX_WATCHED, Watched};
use crate::head::Single;
use crate::scheme::{Encoding, SignedTime, TimePlace};
use crate::{Head, Scheme, VerifyError};

/// Docusign sends one signature for each of up to 100 keys. Each costs one comparison.
const MAX_SIGNATURES: usize = 100;

/// An entry with a recipe's label and a length that suits it. It is decoded only to be compared.
struct Candidate<'a> {
    recipe: usize,
    text: &'a [u8],
}

/// The signatures, time and signed headers of one request.
pub(crate) struct Presented<'a> {
    scheme: &'a Scheme,
    rules: &'a HeadRules,
    values: [Single<'a>; MAX_WATCHED],
    time: Single<'a>,
    has_signature_header: bool,
    entries: usize,
    candidates: SmallVec<[Candidate<'a>; 4]>,
    pub(crate) signed_at: Option<Timestamp>,
}

impl<'a> Presented<'a> {
    /// An empty value for [`Self::read`] to fill where it stands, which saves moving it.
    #[inline]
    pub(crate) fn new(scheme: &'a Scheme, rules: &'a HeadRules) -> Self {
        Self {
            scheme,
            rules,
            values: [Single::ABSENT; MAX_WATCHED],
            time: Single::ABSENT,
            has_signature_header: false,
            entries: 0,
            candidates: SmallVec::new(),
            signed_at: None,
        }
    }

    #[inline]
    pub(crate) fn read(
        &mut self,
        head: Head<'a>,
        now: impl FnOnce() -> Timestamp,
    ) -> Result<(), VerifyError> {
        let (scheme, rules) = (self.scheme, self.rules);
        scheme.each_header(head, rules.lengths, &mut |name, value| {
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

    /// The signatures for one recipe, still encoded.
    #[inline]
    pub(crate) fn signatures(&self, recipe: usize) -> impl Iterator<Item = &[u8]> + Clone {
        self.candidates.iter().filter(move |it| it.recipe == recipe).map(|it| it.text)
    }

    fn read_entries(&mut self, mut line: &'a [u8]) {
        let scheme = self.scheme;
        let encoding = scheme.signature.encoding;
        if encoding == Encoding::Plain {
            self.entries += 1;
            return self.candidates.push(Candidate { recipe: 0, text: line });
        }
        while !line.is_empty() && self.entries <= MAX_SIGNATURES {
            // A label can end in a separator, as `v1,` does, so labels are matched first.
            let mut end = None;
            let mut value_after = |label: &str| {
                let (start, rest) = line.split_at_checked(label.len())?;
                start.iter().copied().eq(label.bytes()).then(|| {
                    let value = &rest[..entry_end(rest)];
                    end = Some(label.len() + value.len());
                    value.trim_ascii_end()
                })
            };
            if let Some(SignedTime { place: TimePlace::Entry(label), .. }) = scheme.time
                && let Some(time) = value_after(label)
            {
                self.time.see(time);
            }
            let mut is_signature = false;
            for (at, recipe) in scheme.recipes().iter().enumerate() {
                if let Some(text) = value_after(recipe.label)
                    && encoding.could_hold(text, recipe.algorithm.traits().signature_lengths)
                {
                    self.candidates.push(Candidate { recipe: at, text });
                    is_signature = true;
                }
            }
            self.entries += usize::from(is_signature);
            let end = end.unwrap_or_else(|| entry_end(line));
            line = line.get(end + 1..).unwrap_or_default().trim_ascii_start();
        }
    }

    #[inline]
    fn check_watched(&self) -> Result<(), VerifyError> {
        for (watched, value) in self.rules.watched.iter().zip(&self.values) {
            let Watched { name, is_required, boundary } = watched;
            let malformed = |expected| Err(VerifyError::MalformedHeader { name, expected });
            let text = value.value().unwrap_or_default();
            if value.has_conflict() || !(text.is_ascii() || str::from_utf8(text).is_ok()) {
                return malformed("one value, in UTF-8");
            }
            if *is_required && text.is_empty() {
                return Err(VerifyError::MissingHeader { name });
            }
            if boundary.is_some_and(|boundary| boundary.occurs_in(text)) {
                return malformed(
                    "a value without the time or separator that is signed next to it",
                );
            }
        }
        Ok(())
    }

    #[inline]
    fn check_signatures(&mut self) -> Result<(), VerifyError> {
        let signature = &self.scheme.signature;
        if let Some(name) = signature.selector {
            let selected = self.scheme.selected_recipe(self.header(name)).ok_or(
                VerifyError::MalformedHeader {
                    name,
                    expected: "an algorithm that the provider documents",
                },
            )?;
            self.candidates.retain(|it| it.recipe == selected);
        }
        if self.entries > MAX_SIGNATURES {
            return Err(VerifyError::TooManySignatures { limit: MAX_SIGNATURES });
        }
        // Each token that a request could list would be a guess at the secret.
        let lists_tokens = signature.encoding == Encoding::Plain
            && self.candidates.windows(2).any(|pair| pair[0].text != pair[1].text);
        if self.candidates.is_empty() || lists_tokens {
            return Err(VerifyError::MalformedHeader {
                name: signature.header,
                expected: "a whole signature with this provider's label and encoding",
            });
        }
        Ok(())
    }

    #[inline]
    fn check_time(&mut self, now: impl FnOnce() -> Timestamp) -> Result<(), VerifyError> {
        let Some(time) = &self.scheme.time else { return Ok(()) };
        let name = match time.place {
            TimePlace::Header(name) => name,
            TimePlace::Entry(_) => self.scheme.signature.header,
            TimePlace::Body(_) => return Ok(()),
        };
        if let Some(slot) = self.rules.time_slot {
            self.time = self.values[slot];
        }
        let Some(signed_at) = time.parse(self.time_text()) else {
            return Err(VerifyError::MalformedHeader { name, expected: time.expected() });
        };
        self.signed_at = Some(signed_at);
        SignedTime::check(Some(*time), signed_at, now(), self.scheme.window())
    }
}

#[inline]
fn entry_end(text: &[u8]) -> usize {
    memchr::memchr3(b',', b' ', b';', text).unwrap_or(text.len())
}
