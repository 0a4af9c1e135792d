//! A [`Scheme`] for each supported provider.
//!
//! [`Scheme::summary`] tells what each one signs. Where a provider signs no time, a captured
//! request stays valid, and only an inbox with a signed id stops it from being handled again.

mod presets;

pub use presets::*;

use crate::Scheme;

/// The preset with this name, such as `stripe` or `lemon-squeezy`, in any case.
pub fn by_name(name: &str) -> Option<Scheme> {
    ALL.iter().find(|scheme| scheme.name.eq_ignore_ascii_case(name.trim())).copied()
}
