//! The event types that an endpoint wants.

use crate::ConfigError;

pub(super) struct Filter(Vec<String>);

impl Filter {
    pub(super) fn new(patterns: &[String]) -> Result<Self, ConfigError> {
        let patterns: Vec<_> = patterns.iter().map(|it| it.trim().to_owned()).collect();
        let is_valid = |pattern: &String| {
            !pattern.is_empty()
                && !pattern.strip_suffix('*').unwrap_or(pattern).contains(['*', ','])
        };
        if patterns.is_empty() || !patterns.iter().all(is_valid) {
            return Err(ConfigError::Setting {
                name: "only",
                problem: "takes one or more separate names, each of which may end in `*`",
            });
        }
        Ok(Self(patterns))
    }

    pub(super) fn allows(&self, event_type: &str) -> bool {
        self.0.iter().any(|pattern| matches_pattern(pattern, event_type))
    }
}

pub(crate) fn matches_pattern(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}
