//! Reads headers as people type and paste them. Any of them may hold a credential, so an error
//! says where the trouble is and never quotes it.

use std::fmt;

use anyhow::{Context, Result, bail};
use serde::de::{Deserializer, MapAccess, Visitor};

/// Names and values in order. A name may repeat.
pub(crate) type Headers = Vec<(String, String)>;

/// What dashboards and browsers show among the headers.
const CAPTIONS: [&str; 7] = [
    "headers",
    "request headers",
    "request url",
    "request method",
    "status code",
    "remote address",
    "referrer policy",
];

pub(crate) fn from_flags(flags: &[String]) -> Result<Headers> {
    let read = |(flag, number): (&String, usize)| {
        pair(flag).with_context(|| format!("-H number {number} is not `Name: value`"))
    };
    flags.iter().zip(1..).map(read).collect()
}

pub(crate) fn from_paste(text: &str) -> Result<Headers> {
    if text.trim_start().starts_with('{') {
        return from_json(text);
    }
    let text = text.replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(str::trim);
    // In the output of `curl -v`, all other lines are the reply and curl's own remarks.
    let is_trace = lines.clone().any(|line| line.starts_with("> "));
    let mut headers = Headers::new();
    for (line, number) in lines.zip(1..) {
        let line = if is_trace { line.strip_prefix('>').unwrap_or_default().trim() } else { line };
        if is_request_line(line) {
            if !headers.is_empty() {
                bail!("line {number} starts a second request; keep only one");
            }
        } else if !is_decoration(line) {
            headers.push(pair(line).with_context(|| {
                format!(
                    "line {number} is not `Name: value`; keep each header on one line, and give \
                     the body with --body"
                )
            })?);
        }
    }
    Ok(headers)
}

fn pair(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim_start().split_once([':', '\t'])?;
    let name = name.trim_end();
    http::HeaderName::try_from(name).ok().map(|_| (name.to_owned(), value.trim().to_owned()))
}

fn is_request_line(line: &str) -> bool {
    line.split_once(' ').is_some_and(|(method, target)| {
        method.bytes().all(|it| it.is_ascii_uppercase())
            && ["/", "http://", "https://"].iter().any(|start| target.starts_with(start))
    })
}

/// A blank line, a comment, a code fence, an HTTP/2 pseudo-header or a caption.
fn is_decoration(line: &str) -> bool {
    let name = line.split([':', '\t']).next().unwrap_or_default();
    line.is_empty()
        || ["# ", "```"].iter().any(|it| line.starts_with(it))
        || [":authority", ":method", ":path", ":scheme"].iter().any(|it| line.starts_with(it))
        || CAPTIONS.iter().any(|caption| name.eq_ignore_ascii_case(caption))
}

fn from_json(text: &str) -> Result<Headers> {
    let mut json = serde_json::Deserializer::from_str(text);
    let headers = json.deserialize_map(Object).and_then(|headers| json.end().map(|()| headers));
    headers.context("it starts with `{` but is not one JSON object of names and values")
}

/// Reads a JSON object without losing a repeated name, as a map would.
struct Object;

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a string, a whole number or a list of strings")]
enum Values {
    Text(String),
    Number(u64),
    List(Vec<String>),
}

impl<'de> Visitor<'de> for Object {
    type Value = Headers;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Headers, A::Error> {
        let mut headers = Headers::new();
        while let Some((name, values)) = map.next_entry::<String, _>()? {
            let values = match values {
                Values::Text(text) => vec![text],
                Values::Number(number) => vec![number.to_string()],
                Values::List(list) => list,
            };
            headers.extend(values.into_iter().map(|value| (name.clone(), value)));
        }
        Ok(headers)
    }
}
