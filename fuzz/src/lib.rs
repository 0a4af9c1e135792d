//! What the targets share: a fixed clock, keys for any preset, and an HMAC of their own.

use hmac::{Hmac, KeyInit, Mac};
use hookseal::{ConfigError, Endpoint, Scheme, Signer, Timestamp, providers};

/// The time on every clock.
pub const NOW: Timestamp = Timestamp::constant(1_790_000_000, 0);
/// Where every endpoint is served.
pub const ORIGIN: &str = "https://example.com";
/// A secret that any HMAC preset takes.
pub const SECRET: &str = "whsec_YSBrZXkgdGhhdCBvbmx5IHRoZSBmdXp6ZXIgdXNlcw==";

/// The preset that a byte of input picks.
pub fn preset(choice: u8) -> Scheme {
    providers::ALL[usize::from(choice) % providers::ALL.len()]
}

/// An endpoint at [`ORIGIN`] whose clock stands at [`NOW`].
pub fn endpoint(scheme: Scheme, secret: &str) -> Result<Endpoint, ConfigError> {
    Endpoint::builder(scheme).secret(secret).public_base_url(ORIGIN).clock(|| NOW).build()
}

/// A sender with a key made from `seed`, and the endpoint that trusts it.
pub fn parties(scheme: Scheme, seed: u8) -> (Signer, Endpoint) {
    let random = std::array::from_fn(|at| seed.wrapping_mul(at as u8 + 1));
    let secret = Signer::secret_from(&scheme, &random);
    let signer = Signer::new(scheme, &secret).unwrap().at(NOW).id("evt_1");
    let endpoint = endpoint(scheme, &signer.public_key().unwrap_or(secret)).unwrap();
    (signer, endpoint)
}

/// HMAC-SHA256 in hexadecimal, computed without hookseal.
pub fn hex_hmac(key: &[u8], message: &[u8]) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(key).unwrap().chain_update(message);
    const_hex::encode(mac.finalize().into_bytes())
}
