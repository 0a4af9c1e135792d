//! A body as JSON or as a form: its fields, and decoding it whole.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use crate::scheme::Form;
use crate::{DecodeError, json};

pub(crate) enum Content<'a> {
    Json(Cow<'a, [u8]>),
    Form(&'a [u8]),
}

impl<'a> Content<'a> {
    pub(crate) fn of(form: Option<Form>, body: &'a [u8]) -> Self {
        let inner = |name| {
            form_field(body, name).map(|json| Self::Json(json.into_owned().into_bytes().into()))
        };
        match form.filter(|_| is_form(body)) {
            None => Self::Json(body.into()),
            Some(Form::Fields) => Self::Form(body),
            Some(Form::JsonIn(name)) => inner(name).unwrap_or(Self::Json(body.into())),
            Some(Form::FieldsOrJsonIn(name)) => inner(name).unwrap_or(Self::Form(body)),
        }
    }

    pub(crate) fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        match self {
            Self::Json(body) => json::text(json::find(body, path)?),
            Self::Form(body) => form_field(body, path),
        }
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        match self {
            Self::Json(body) => json::has(body, path),
            Self::Form(body) => form_field(body, path).is_some(),
        }
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T, DecodeError> {
        match self {
            Self::Json(body) => json::decode(body),
            Self::Form(body) => {
                let fields = serde_html_form::Deserializer::from_bytes(body);
                serde_path_to_error::deserialize(fields).map_err(DecodeError::new)
            }
        }
    }
}

/// Tells a form from JSON by the signed bytes.
///
/// No provider signs `Content-Type`. If it chose the parser, a captured JSON delivery with
/// `&payload=…` in some user's text could be resent as a form, and decode as that user's event.
pub(crate) fn is_form(body: &[u8]) -> bool {
    !matches!(body.trim_ascii_start().first(), None | Some(b'{' | b'['))
}

/// The first value of a field in a form or a query.
pub(crate) fn form_field<'a>(form: &'a [u8], name: &str) -> Option<Cow<'a, str>> {
    form_urlencoded::parse(form).find(|(key, _)| key == name).map(|(_, value)| value)
}
