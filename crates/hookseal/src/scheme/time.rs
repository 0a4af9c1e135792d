//! The signing time: where it is, how it is written, and whether it is recent.

use std::time::Duration;

use jiff::Timestamp;

use crate::VerifyError;

/// Where the signing time is and how it is written. The default is Unix seconds.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct SignedTime {
    pub(crate) place: TimePlace,
    format: Format,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum TimePlace {
    Header(&'static str),
    Entry(&'static str),
    Body(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Format {
    Seconds,
    Millis,
    Rfc3339,
}

impl SignedTime {
    /// In a header of its own.
    pub const fn header(name: &'static str) -> Self {
        Self { place: TimePlace::Header(name), format: Format::Seconds }
    }

    /// In the signature header, as the entry with this label, such as `t=`.
    pub const fn entry(label: &'static str) -> Self {
        Self { place: TimePlace::Entry(label), format: Format::Seconds }
    }

    /// In the JSON body, at this dotted path. It is read only after the signature has matched.
    pub const fn body(path: &'static str) -> Self {
        Self { place: TimePlace::Body(path), format: Format::Seconds }
    }

    /// Written as Unix milliseconds.
    pub const fn millis(self) -> Self {
        Self { format: Format::Millis, ..self }
    }

    /// Written as RFC 3339.
    pub const fn rfc3339(self) -> Self {
        Self { format: Format::Rfc3339, ..self }
    }

    pub(crate) fn is_number(&self) -> bool {
        self.format != Format::Rfc3339
    }

    pub(crate) fn expected(&self) -> &'static str {
        match self.format {
            Format::Seconds => "one signing time in Unix seconds",
            Format::Millis => "one signing time in Unix milliseconds",
            Format::Rfc3339 => "one signing time in RFC 3339",
        }
    }

    #[inline]
    pub(crate) fn parse(&self, text: &[u8]) -> Option<Timestamp> {
        match self.format {
            Format::Seconds => Timestamp::from_second(number(text)?).ok(),
            Format::Millis => Timestamp::from_millisecond(number(text)?).ok(),
            // A bracketed suffix would parse, and could be bytes moved here from the body.
            Format::Rfc3339 if text.contains(&b'[') => None,
            Format::Rfc3339 => str::from_utf8(text).ok()?.parse().ok(),
        }
    }

    /// Whether `text` holds what could be such a time, with `joint` on both sides of a number.
    #[inline]
    pub(crate) fn occurs_in(&self, text: &[u8], joint: &str) -> bool {
        let digits = match self.format {
            Format::Seconds => 10,
            Format::Millis => 13,
            Format::Rfc3339 => {
                return text.windows(7).any(|it| matches!(it, [b'T', _, _, b':', _, _, b':']));
            }
        };
        let Some(&mark) = joint.as_bytes().first() else { return false };
        memchr::memchr_iter(mark, text).any(|at| {
            let rest = text[at..].strip_prefix(joint.as_bytes()).unwrap_or_default();
            rest.get(..digits).and_then(number).is_some() && rest.get(digits) == Some(&mark)
        })
    }

    pub(crate) fn write(&self, time: Timestamp) -> String {
        match self.format {
            Format::Seconds => time.as_second().to_string(),
            Format::Millis => time.as_millisecond().to_string(),
            Format::Rfc3339 => format!("{time:.0}"),
        }
    }

    /// Applies the window, as precisely as `time` is written.
    #[inline]
    pub(crate) fn check(
        time: Option<Self>,
        signed: Timestamp,
        now: Timestamp,
        limit: Duration,
    ) -> Result<(), VerifyError> {
        let (is_past, distance) = if time.is_some_and(|time| time.format == Format::Seconds) {
            let (now, signed) = (now.as_second(), signed.as_second());
            (signed.le(&now), Duration::from_secs(now.abs_diff(signed)))
        } else {
            let (now, signed) = (now.as_millisecond(), signed.as_millisecond());
            (signed.le(&now), Duration::from_millis(now.abs_diff(signed)))
        };
        match (distance <= limit, is_past) {
            (true, _) => Ok(()),
            (false, true) => Err(VerifyError::TooOld { age: distance, limit }),
            (false, false) => Err(VerifyError::TooNew { ahead: distance, limit }),
        }
    }
}

/// Digits alone. A leading zero is refused: where the time follows the body with nothing between,
/// it could be the body's last byte.
#[inline]
fn number(text: &[u8]) -> Option<i64> {
    if !matches!(text, [b'0'] | [b'1'..=b'9', ..]) || text.len() > 18 {
        return None;
    }
    let digit = |byte: &u8| byte.is_ascii_digit().then(|| i64::from(byte - b'0'));
    text.iter().try_fold(0, |number, byte| Some(number * 10 + digit(byte)?))
}

/// An event's own time, in any of the forms that providers use.
pub(crate) fn parse_event_time(text: &str) -> Option<Timestamp> {
    // As seconds this is the year 5138, and as milliseconds 1973.
    const FIRST_MILLIS: i64 = 100_000_000_000;
    match number(text.as_bytes()) {
        Some(seconds @ ..FIRST_MILLIS) => Timestamp::from_second(seconds).ok(),
        Some(millis) => Timestamp::from_millisecond(millis).ok(),
        // Discord writes UTC without an offset.
        None => text.parse().or_else(|_| format!("{text}Z").parse()).ok(),
    }
}
