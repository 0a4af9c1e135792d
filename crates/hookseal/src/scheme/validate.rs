//! Refuses a scheme that is incomplete or cannot be safe.

use super::{Algorithm, Encoding, Field, KeyFormat, Part, Recipe, Scheme, TimePlace};
use crate::ConfigError;

impl Scheme {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let named_weak = self.name.split(['-', '_', ' ']).any(|word| word == "weak")
            || self.name.ends_with("plain-token");
        let problem = self.flaw().or_else(|| self.weakness().filter(|_| !named_weak));
        problem.map_or(Ok(()), |problem| Err(ConfigError::Scheme { provider: self.name, problem }))
    }

    fn flaw(&self) -> Option<&'static str> {
        let any = |test: &dyn Fn(&Recipe) -> bool| self.recipes().iter().any(test);
        let is_plain = self.signature.encoding == Encoding::Plain;
        let has_public_key = any(&|it| it.algorithm.is_public_key());
        first([
            (!self.acknowledgement.is_success(), "acknowledges with a status that is not 2xx"),
            (
                self.header_names().any(|name| http::HeaderName::try_from(name).is_err()),
                "names a header that is not valid in HTTP",
            ),
            (
                !self.signature.separator.starts_with([',', ';', ' '])
                    || !self.signature.separator.trim_matches([',', ';', ' ']).is_empty(),
                "has a separator that is not made of commas, semicolons or spaces",
            ),
            (
                self.custom.is_some() && (self.time.is_some() || !self.recipes().is_empty()),
                "has a `Verifier`, so it takes no recipe or `signed_time`; return the time from there",
            ),
            (
                any(&|it| (it.algorithm == Algorithm::PlainToken) != is_plain),
                "must use `Algorithm::PlainToken` and `Signature::plain` together or not at all",
            ),
            (
                self.parts().any(|part| part == Part::Time) && !self.has_time_in_head(),
                "signs `Part::Time` but has no `signed_time` in a header",
            ),
            (
                self.tolerance.is_some() && self.time.is_none() && self.custom.is_none(),
                "has no signed time, so a tolerance would check nothing",
            ),
            (
                any(&|it| it.algorithm.is_public_key() && it.key == KeyFormat::Text),
                "has a public key as text; set its encoding with `key`",
            ),
            (
                has_public_key
                    && any(&|it| !it.algorithm.is_public_key())
                    && any(&|it| it.key != KeyFormat::StandardWebhooks),
                "could take a public key for a shared secret; make it two schemes",
            ),
        ])
    }

    fn weakness(&self) -> Option<&'static str> {
        let all = |test: &dyn Fn(&Recipe) -> bool| self.recipes().iter().all(test);
        let has_no_boundary = |pair: &[Part]| match pair {
            [Part::Header(name), Part::Body] | [Part::Body, Part::Header(name)] => {
                !self.is_time_header(name)
            }
            // Unlike a date, a number inside the header cannot be told from the time.
            [Part::Header(_), Part::Time] => self.time.is_some_and(|time| time.is_number()),
            [Part::Header(_), Part::Header(_)] => true,
            _ => false,
        };
        let time_is_signed = self.time.is_none_or(|time| match time.place {
            TimePlace::Header(name) => {
                all(&|it| it.parts.contains(&Part::Time) || it.signs_header(name))
            }
            TimePlace::Entry(_) => all(&|it| it.parts.contains(&Part::Time)),
            TimePlace::Body(_) => true,
        });
        first([
            (
                !all(&Recipe::signs_body),
                "does not sign the body; add `Part::Body`, or accept that by putting `weak` in \
                 its name",
            ),
            (
                !time_is_signed,
                "checks a time that it does not sign; add `Part::Time`, or accept that by putting \
                 `weak` in its name",
            ),
            (
                !all(&|it| !it.parts.windows(2).any(has_no_boundary)),
                "signs a header and its neighbour with nothing between them, so bytes could move from \
                 one to the other; accept that by putting `weak` in its name",
            ),
        ])
    }

    fn has_time_in_head(&self) -> bool {
        self.time.is_some_and(|time| !matches!(time.place, TimePlace::Body(_)))
    }

    fn header_names(&self) -> impl Iterator<Item = &'static str> {
        (self.custom.is_none().then_some(self.signature.header).into_iter())
            .chain(self.signature.selector)
            .chain(self.time_header())
            .chain(self.signed_headers())
            .chain(self.fields().filter_map(Field::header))
    }
}

fn first<const N: usize>(checks: [(bool, &'static str); N]) -> Option<&'static str> {
    checks.into_iter().find_map(|(failed, problem)| failed.then_some(problem))
}
