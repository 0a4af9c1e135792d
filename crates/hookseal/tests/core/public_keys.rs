//! Ed25519 and ECDSA.

use hookseal::providers::{DISCORD, SENDGRID, STANDARD_WEBHOOKS, TELNYX};
use hookseal::scheme::{Algorithm, KeyFormat, Part, Recipe, Scheme, Signature};
use hookseal::{Signer, VerifyError};

use crate::{NOW, SECRET, builder, signer, time, verdict};

/// The bytes 0 to 31 as a private key, and its public key.
const PRIVATE: &str = "whsk_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const PUBLIC: &str = "whpk_A6EHv/POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg=";

fn private_signer() -> Signer {
    Signer::new(STANDARD_WEBHOOKS, PRIVATE).unwrap().at(time(NOW))
}

#[test]
fn v2a_agrees_with_the_python_library() {
    // Made by `standardwebhooks` 1.4.2.
    let want = "v2a,6ySUKJdyVud9TAgZ0oVCGc90gW57VIcmDej5KZVL9zMFdozFbG0za0ehxyQd6v64BnFLKj5ZWvEUYSMI/beHDg==";
    let at = time(1_790_000_000);
    let request = private_signer().at(at).id("msg_1").endpoint_id("ep_1").post("/", "{}").unwrap();
    assert_eq!(request.headers()["webhook-signature"], want);
    assert_eq!(private_signer().public_key().as_deref(), Some(PUBLIC));
    let endpoint = builder(STANDARD_WEBHOOKS).secret(PUBLIC).endpoint_id("ep_1").clock(move || at);
    assert!(endpoint.build().unwrap().is_valid(&request, "{}"));
}

#[test]
fn the_configuration_picks_the_version() {
    let start = || builder(STANDARD_WEBHOOKS).secrets([PUBLIC, SECRET]);
    let (unbound, bound) = (start().build().unwrap(), start().endpoint_id("ep_1").build().unwrap());
    for (sender, want) in [
        (private_signer(), (true, false)),
        (private_signer().endpoint_id("ep_1"), (false, true)),
        (private_signer().endpoint_id("ep_2"), (false, false)),
        (private_signer().endpoint_id(""), (false, false)),
        (signer(STANDARD_WEBHOOKS), (true, true)),
    ] {
        let request = sender.post("/", "{}").unwrap();
        assert_eq!((unbound.is_valid(&request, "{}"), bound.is_valid(&request, "{}")), want);
    }
    assert!(start().endpoint_id("ep.1").build().is_err());
    assert!(start().endpoint_id(" ").build().is_err());
}

#[test]
fn a_public_key_never_signs() {
    let as_hmac_key = Signer::new(STANDARD_WEBHOOKS, PUBLIC.replace("whpk_", "whsec_")).unwrap();
    let forged = as_hmac_key.at(time(NOW)).post("/", "{}").unwrap();
    let endpoint = builder(STANDARD_WEBHOOKS).secret(PUBLIC).build().unwrap();
    assert_eq!(verdict(endpoint.verify(&forged, "{}")), "mismatch");
    assert!(Signer::new(STANDARD_WEBHOOKS, PUBLIC).unwrap_err().to_string().contains("wrong half"));

    let ed25519 = Recipe::new(Algorithm::Ed25519, &[Part::Body]);
    let scheme = Scheme::new("acme", Signature::hex("x-sig"), ed25519);
    let mixed = scheme.or(Recipe::hmac_sha256(&[Part::Body])).key(KeyFormat::Hex);
    for (scheme, named) in [(scheme, "as text"), (mixed, "for a shared secret")] {
        assert!(builder(scheme).secret("ab").build().unwrap_err().to_string().contains(named));
    }
}

#[test]
fn a_bad_public_key_is_refused_at_start_up() {
    let small_order = format!("01{}", "00".repeat(31));
    for (scheme, key, named) in [
        (DISCORD, &*small_order, "not an Ed25519 public key"),
        (DISCORD, "abcd", "not an Ed25519 public key"),
        (DISCORD, "xyz", "not valid hexadecimal"),
        (SENDGRID, "YWJjZA==", "not a P-256 public key"),
        (STANDARD_WEBHOOKS, "whpk_YWJjZA==", "not an Ed25519 public key"),
        (STANDARD_WEBHOOKS, PRIVATE, "wrong half"),
    ] {
        let error = builder(scheme).secret(key).build().unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn public_key_signatures_have_a_low_cap() {
    let endpoint = builder(STANDARD_WEBHOOKS).secret(PUBLIC).build().unwrap();
    let mut sender = private_signer();
    for count in 2..=5 {
        sender = sender.and_secret(PRIVATE).unwrap();
        let got = endpoint.verify(&sender.post("/", "{}").unwrap(), "{}");
        let is_capped = matches!(got, Err(VerifyError::TooManySignatures { limit: 4, .. }));
        assert_eq!((got.is_ok(), is_capped), (count <= 4, count > 4));
    }
    // They cost nothing to a receiver that holds no public key.
    let request = sender.and_secret(SECRET).unwrap().post("/", "{}").unwrap();
    assert!(crate::endpoint(STANDARD_WEBHOOKS).is_valid(&request, "{}"));
}

#[test]
fn keys_made_by_openssl_work() {
    let pem = |label: &str, base64: &str| {
        let lines: Vec<_> = base64.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        format!("-----BEGIN {label}-----\r\n{}\r\n-----END {label}-----\r\n", lines.join("\r\n"))
    };
    let ed25519 = "MC4CAQAwBQYDK2VwBCIEILOAmqaoImy2baShx36UtHVipTD1yKgdCOM56T2b/r1W";
    let ed25519_public = "7Gx+ckvAgWVBxCcC7VBijXruGcNzO7P7gSSZQUqkX6A=";
    let p256 = "MHcCAQEEIAHWFB4JHqvy7PjyDrqa8cF3hHfSOnsEMibBq1D0XtfnoAoGCCqGSM49AwEHoUQDQgAEqx/YhCnjgQta22w7qtJQMMIpHS754mOpVptqH37O5s2mKcgC1ppp7/zGmuGVwBaNBn5JCrzHvLzN7/5TK78cqw==";
    let p256_public = "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEqx/YhCnjgQta22w7qtJQMMIpHS754mOpVptqH37O5s2mKcgC1ppp7/zGmuGVwBaNBn5JCrzHvLzN7/5TK78cqw==";
    for (scheme, private, public) in [
        (TELNYX, pem("PRIVATE KEY", ed25519), ed25519_public.to_owned()),
        (
            DISCORD,
            pem("PRIVATE KEY", ed25519),
            pem("PUBLIC KEY", &format!("MCowBQYDK2VwAyEA{ed25519_public}")),
        ),
        (SENDGRID, pem("EC PRIVATE KEY", p256), p256_public.to_owned()),
        (SENDGRID, p256.to_owned(), pem("PUBLIC KEY", p256_public)),
    ] {
        let request = Signer::new(scheme, private).unwrap().at(time(NOW)).post("/", "{}").unwrap();
        assert!(builder(scheme).secret(public).build().unwrap().is_valid(&request, "{}"));
    }
}
