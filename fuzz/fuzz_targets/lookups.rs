//! Looks up ids, types and times in any bytes, and compares with a full parse.

#![no_main]

use std::sync::LazyLock;

use hookseal::scheme::{Condition, Field};
use hookseal::{Delivery, Endpoint, providers};
use hookseal_fuzz::{SECRET, endpoint, parties};
use serde_json::Value;

static PRESETS: LazyLock<Vec<Endpoint>> =
    LazyLock::new(|| providers::ALL.iter().map(|scheme| parties(*scheme, 7).1).collect());

static PROBE: LazyLock<Endpoint> = LazyLock::new(|| {
    let scheme = (providers::XERO.id(Field::Body("id")).event_type(Field::Body("data.id")))
        .test_when(Condition::Present(Field::Body("data.test")));
    endpoint(scheme, SECRET).unwrap()
});

fn restore(endpoint: &Endpoint, body: &[u8]) -> Delivery {
    endpoint.restore(&[("content-type", "application/json")], body.to_vec(), None)
}

fn agree(found: Option<&str>, expected: &Value) {
    match expected {
        Value::String(text) if !text.is_empty() => assert_eq!(found, Some(&**text)),
        Value::Number(_) | Value::Bool(_) => {
            assert_eq!(serde_json::from_str::<Value>(found.unwrap()).unwrap(), *expected);
        }
        _ => assert_eq!(found, None),
    }
}

/// A look-up takes the first of two equal keys and `Value` the last. Each key brings one colon.
fn may_repeat_a_key(text: &str, value: &Value) -> bool {
    text.contains("\\u003") || text.matches(':').count() != value.to_string().matches(':').count()
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let preset = restore(&PRESETS[body.len() % PRESETS.len()], body);
    assert!(preset.id() != Some("") && preset.event_type() != Some(""));
    let shown = format!("{preset:?} {:?} {}", preset.event_time(), preset.is_test());
    assert!(!shown.contains(char::is_control));

    let Ok(text) = str::from_utf8(body) else { return };
    for text in [text.to_owned(), format!(r#"{{"id":{text},"data":{text}}}"#)] {
        let Ok(value) = serde_json::from_str::<Value>(&text) else { continue };
        if !may_repeat_a_key(&text, &value) {
            let delivery = restore(&PROBE, text.as_bytes());
            agree(delivery.id(), &value["id"]);
            agree(delivery.event_type(), &value["data"]["id"]);
            assert_eq!(delivery.is_test(), !value["data"]["test"].is_null());
        }
    }
});
