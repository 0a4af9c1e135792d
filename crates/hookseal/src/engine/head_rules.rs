//! Which headers a scheme reads, worked out once at start-up.

use crate::head::{NameLengths, same_name};
use crate::scheme::{Field, Part, SignedTime};
use crate::{ConfigError, Head, Scheme};

pub(super) const MAX_WATCHED: usize = 6;

pub(crate) struct HeadRules {
    /// The headers that must have a single value.
    pub(super) watched: Vec<Watched>,
    /// Of the watched headers and the signature's.
    pub(super) lengths: NameLengths,
    pub(super) time_slot: Option<usize>,
}

pub(super) struct Watched {
    pub(super) name: &'static str,
    pub(super) is_required: bool,
    /// If the time is signed right after this header: the text between them, and the time's form.
    pub(super) before_time: Option<(&'static str, SignedTime)>,
}

impl HeadRules {
    pub(crate) fn new(scheme: &Scheme) -> Result<Self, ConfigError> {
        let required = scheme.signed_headers().chain(scheme.time_header()).map(|it| (it, true));
        let ids = scheme.id.into_iter().flat_map(Field::places).filter_map(Field::header);
        let optional = ids.chain(scheme.signature.selector).map(|it| (it, false));
        let mut watched = Vec::<Watched>::new();
        for (name, is_required) in required.chain(optional) {
            if !watched.iter().any(|it| same_name(it.name, name)) {
                let before_time = joint_with_time(scheme, name).zip(scheme.time);
                watched.push(Watched { name, is_required, before_time });
            }
        }
        if watched.len() > MAX_WATCHED {
            let problem = "depends on more than six headers; implement `Verifier` for it";
            return Err(ConfigError::Scheme { provider: scheme.name, problem });
        }
        let names = watched.iter().map(|it| it.name).chain([scheme.signature.header]);
        let lengths =
            if scheme.signature.numbered { NameLengths::ANY } else { NameLengths::of(names) };
        let mut rules = Self { watched, lengths, time_slot: None };
        rules.time_slot = scheme.time_header().and_then(|name| rules.slot(name));
        Ok(rules)
    }

    #[inline]
    pub(super) fn slot(&self, name: &str) -> Option<usize> {
        self.watched.iter().position(|it| same_name(name, it.name))
    }
}

fn joint_with_time(scheme: &Scheme, header: &str) -> Option<&'static str> {
    scheme.recipes().iter().find_map(|recipe| {
        let at = recipe
            .parts
            .iter()
            .position(|part| matches!(part, Part::Header(it) if *it == header))?;
        match recipe.parts.get(at + 1..)? {
            [Part::Time, ..] => Some(""),
            [Part::Text(joint), Part::Time, ..] => Some(joint),
            _ => None,
        }
    })
}

impl Scheme {
    /// Visits the request's headers under the scheme's usual names, skipping other `lengths`.
    #[inline]
    pub(crate) fn each_header<'a>(
        &self,
        head: Head<'a>,
        lengths: NameLengths,
        visit: &mut dyn FnMut(&'a str, &'a [u8]),
    ) {
        if self.aliases.is_empty() || head.has(self.signature.header) {
            return head.each_header(lengths, visit);
        }
        head.each_header(NameLengths::ANY, &mut |name, value| {
            let names = |it: &&(&str, &str)| same_name(name, it.0) || same_name(name, it.1);
            match self.aliases.iter().find(names) {
                Some((usual, other)) if same_name(name, other) => visit(usual, value),
                Some(_) => {}
                None => visit(name, value),
            }
        });
    }
}
