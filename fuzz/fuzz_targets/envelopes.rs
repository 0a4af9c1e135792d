//! Decodes any bytes as a built-in event, and as the payload of one.

#![no_main]

use std::sync::LazyLock;

use hookseal::{Delivery, Endpoint, autosignly, onesign};
use hookseal_fuzz::SECRET;
use serde_json::value::RawValue;

static AUTOSIGNLY: LazyLock<Endpoint<autosignly::Event>> =
    LazyLock::new(|| autosignly::endpoint(SECRET).unwrap());
static ONESIGN: LazyLock<Endpoint<onesign::Event>> =
    LazyLock::new(|| onesign::endpoint(SECRET).unwrap());

const KNOWN_TYPES: [&str; 4] =
    ["DOCUMENT_SIGNED", "DOCUMENT_ALL_SIGNATURES_DONE", "DOCUMENT_CANCELLED", "DOCUMENT_RESTORED"];

fn decode<T>(endpoint: &Endpoint<T>, body: &[u8]) -> Option<(T, Delivery)> {
    let delivery = endpoint.restore(&[("webhook-id", "evt_1")], body.to_vec(), None);
    match endpoint.decode(&delivery) {
        Ok(event) => Some((event, delivery)),
        Err(error) => {
            let text = error.to_string();
            assert!(!text.contains(char::is_control) && text.len() < 5000, "unfit for a log");
            None
        }
    }
}

/// Filters and the inbox go by the look-ups, and handlers by the event, so the two must agree.
fn autosignly_event(body: &[u8]) -> Option<autosignly::Event> {
    let (event, delivery) = decode(&AUTOSIGNLY, body)?;
    assert_eq!(delivery.id().unwrap_or_default(), event.id);
    match &event.payload {
        autosignly::Payload::Unknown { name, .. } => {
            assert_eq!(delivery.event_type(), Some(&**name));
            assert!(!KNOWN_TYPES.contains(&&**name), "a known type was read as unknown");
        }
        _ => assert!(KNOWN_TYPES.contains(&delivery.event_type().unwrap())),
    }
    Some(event)
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    autosignly_event(body);
    if let Some((event, delivery)) = decode(&ONESIGN, body) {
        assert_eq!(delivery.event_type(), Some(&*event.name));
        assert_eq!(delivery.is_test(), event.test);
    }
    let Ok(payload) = serde_json::from_slice::<&RawValue>(body) else { return };
    for name in KNOWN_TYPES.into_iter().chain(["NEW_TYPE"]) {
        let (name, payload) =
            (format!(r#""eventType":"{name}""#), format!(r#""payload":{payload}"#));
        let [usual, reversed] = [[&name, &payload], [&payload, &name]].map(|[first, second]| {
            let rest = r#""eventId":"e","companyId":"c","companyApiId":"PROD""#;
            autosignly_event(format!("{{{rest},{first},{second}}}").as_bytes())
        });
        assert_eq!(usual, reversed, "the order of the keys changed the event");
    }
});
