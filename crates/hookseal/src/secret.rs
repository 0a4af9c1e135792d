//! A secret as the user gives it.

use std::fmt;

use jiff::Timestamp;
use zeroize::Zeroizing;

/// A secret or public key as the provider's dashboard shows it, with an optional end time.
///
/// Surrounding whitespace and a byte-order mark are ignored. The text is wiped on drop and never
/// shown by `Debug`. Strings convert into a `Secret`, so name this type only to set an end time.
///
/// ```
/// use std::time::Duration;
/// use hookseal::{Secret, Timestamp, autosignly};
///
/// let tomorrow = Timestamp::now() + Duration::from_secs(24 * 3600);
/// let endpoint = autosignly::builder()
///     .secret("the new key")
///     .secret(Secret::new("the old key").until(tomorrow))
///     .build()?;
/// # Ok::<(), hookseal::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct Secret {
    text: Zeroizing<String>,
    pub(crate) until: Option<Timestamp>,
}

impl Secret {
    /// Wraps the text. It is checked when an endpoint or a signer takes it.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: Zeroizing::new(text.into()), until: None }
    }

    /// Stops accepting this secret after `end`, by the endpoint's clock.
    #[must_use]
    pub fn until(mut self, end: Timestamp) -> Self {
        self.until = Some(end);
        self
    }

    pub(crate) fn text(&self) -> &str {
        self.text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
    }
}

impl<S: Into<String>> From<S> for Secret {
    fn from(text: S) -> Self {
        Self::new(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("until", &self.until).finish_non_exhaustive()
    }
}
