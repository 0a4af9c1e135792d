//! Requests by which a provider checks a URL. They never reach a handler or a store.

use super::{Condition, Field};

/// A signed request that is not an event. It is verified first, like any other.
#[derive(Debug, Clone, Copy)]
pub struct Handshake {
    pub(crate) when: &'static [Condition],
    pub(crate) answer: Answer,
}

impl Handshake {
    /// A request that meets all the conditions gets this answer.
    pub const fn new(when: &'static [Condition], answer: Answer) -> Self {
        Self { when, answer }
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = Field> {
        let echoed = match self.answer {
            Answer::Echo(field) | Answer::SignedToken { token: field, .. } => Some(field),
            Answer::Acknowledge | Answer::Json(_) => None,
        };
        self.when.iter().map(|it| it.field()).chain(echoed).flat_map(Field::places)
    }
}

/// The answer to a [`Handshake`]. Text that is echoed is limited to 1,024 bytes.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Answer {
    /// The scheme's acknowledgement, with an empty body.
    Acknowledge,
    /// This JSON.
    Json(&'static str),
    /// This field's value, as plain text.
    Echo(Field),
    /// A JSON object with a token and its HMAC in hexadecimal, under the secret that matched.
    SignedToken {
        /// Where the request has the token.
        token: Field,
        /// The answer's key for the token.
        plain: &'static str,
        /// The answer's key for the HMAC.
        signed: &'static str,
    },
}

/// An unsigned GET whose query holds a challenge, which is echoed as plain text.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct QueryChallenge {
    pub(crate) challenge: &'static str,
    pub(crate) fixed: Option<(&'static str, &'static str)>,
    pub(crate) token: Option<&'static str>,
}

impl QueryChallenge {
    /// Echoes this parameter.
    pub const fn new(parameter: &'static str) -> Self {
        Self { challenge: parameter, fixed: None, token: None }
    }

    /// Only if this parameter has this value.
    pub const fn when(self, parameter: &'static str, value: &'static str) -> Self {
        Self { fixed: Some((parameter, value)), ..self }
    }

    /// Only if this parameter holds the endpoint's
    /// [verify token](crate::EndpointBuilder::verify_token).
    pub const fn token_in(self, parameter: &'static str) -> Self {
        Self { token: Some(parameter), ..self }
    }
}
