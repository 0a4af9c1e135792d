//! Answers to the requests by which providers check a URL.

use std::borrow::Cow;

use http::StatusCode;

use super::Config;
use crate::content::form_field;
use crate::engine::{Key, same_secret};
use crate::reply::{JSON, TEXT};
use crate::scheme::Answer;
use crate::{Delivery, Head, Refusal, Reply};

/// Providers' challenges are under a hundred bytes.
const MAX_ECHO: usize = 1024;

impl Config {
    /// The answer to a verified request, if it is a handshake. `key` is the one that signed it.
    pub(super) fn answer_handshake(&self, delivery: &Delivery, key: &Key) -> Option<Reply> {
        let mut handshakes = self.scheme.handshakes.iter();
        let handshake = handshakes.find(|it| it.when.iter().all(|&when| delivery.meets(when)))?;
        let json = |body: String| Reply::empty(StatusCode::OK).with_body(JSON, body);
        let reply = match handshake.answer {
            // Discord wants a content type even on an empty answer.
            Answer::Acknowledge => Some(self.acknowledge().with_body(JSON, "")),
            Answer::Json(body) => Some(json(body.to_owned())),
            Answer::Echo(field) => echo(delivery.text(field)),
            Answer::SignedToken { token, plain, signed } => {
                bounded(delivery.text(token)).and_then(|token| {
                    let tag = key.hex_tag(&token)?;
                    Some(json(serde_json::json!({ plain: token, signed: tag }).to_string()))
                })
            }
        };
        Some(reply.unwrap_or_else(|| self.refuse(Refusal::BrokenHandshake)))
    }

    pub(crate) fn answer_query_challenge(&self, head: Head<'_>) -> Reply {
        let parameter = |name| form_field(head.query()?.as_bytes(), name);
        let has_token = |name| match (parameter(name), &self.verify_token) {
            (Some(given), Some(token)) => same_secret(given.as_bytes(), token.text().as_bytes()),
            _ => false,
        };
        let challenge = (self.scheme.query_challenge)
            .filter(|_| head.method() == "GET")
            .filter(|it| {
                it.fixed.is_none_or(|(name, value)| parameter(name).is_some_and(|it| it == value))
            })
            .filter(|it| it.token.is_none_or(has_token))
            .and_then(|it| parameter(it.challenge));
        match challenge {
            None => self.refuse(Refusal::WrongChallenge),
            text => {
                self.log_skipped("a handshake", None);
                echo(text).unwrap_or_else(|| self.refuse(Refusal::BrokenHandshake))
            }
        }
    }
}

fn bounded(text: Option<Cow<'_, str>>) -> Option<String> {
    text.filter(|text| text.len() <= MAX_ECHO).map(Cow::into_owned)
}

fn echo(text: Option<Cow<'_, str>>) -> Option<Reply> {
    Some(Reply::empty(StatusCode::OK).with_body(TEXT, bounded(text)?))
}
