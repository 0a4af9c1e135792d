//! One table of signed requests, through the core and through every adapter.

use std::collections::BTreeSet;

use hookseal::{Delivery, Refusal, providers};
use hookseal_tests::apps::{Adapter, Site, block_on};
use hookseal_tests::vectors::{self, Case};

fn check_fields(case: &Case, delivery: &Delivery, at: &str) {
    assert_eq!(delivery.body(), &case.body(), "{at}");
    if let Some(id) = &case.event_id {
        assert_eq!(delivery.id(), Some(&**id), "{at}");
    }
    if let Some(event_type) = &case.event_type {
        assert_eq!(delivery.event_type(), Some(&**event_type), "{at}");
    }
}

#[test]
fn every_preset_has_vectors() {
    let tested: BTreeSet<_> = vectors::all().into_iter().map(|case| case.provider).collect();
    let presets: Vec<_> = providers::ALL.iter().map(|scheme| scheme.name().to_owned()).collect();
    assert_eq!(presets, Vec::from_iter(tested), "`ALL` is sorted, and names each vector file");
}

#[test]
fn in_the_core() {
    for case in vectors::all() {
        let (endpoint, request, at) = (case.endpoint(), case.request(), case.title());
        // The headers as written in the file, which `HeaderMap` would have put in lower case.
        let target = request.uri().to_string();
        let head = hookseal::Head::new(&case.method, &target, &case.headers);
        assert_eq!(endpoint.is_valid(head, case.body()), case.is_genuine(), "{at}");
        match endpoint.verify(head, case.body()) {
            Ok(_) => check_fields(&case, &endpoint.restore(head, case.body(), None), &at),
            Err(error) => assert!(case.allows_reason(error.reason()), "{at}: {error}"),
        }
    }
}

#[test]
fn through_each_adapter() {
    block_on(async {
        for case in vectors::all() {
            let site = Site::new(case.endpoint());
            let is_handshake = case.endpoint().accept(&case.request(), case.body()).is_err()
                && case.endpoint().scheme().summary().handshake == Some("POST")
                && case.event_id.is_none()
                && case.event_type.is_none();
            for adapter in Adapter::ALL {
                let at = format!("{} on {adapter:?}", case.title());
                let response = site.call(adapter, case.request()).await;
                let seen = site.take_seen();
                if case.is_genuine() {
                    assert!(response.status().is_success(), "{at}: {response:?}");
                    assert_eq!(seen.len(), usize::from(!is_handshake), "{at}");
                    seen.iter().for_each(|delivery| check_fields(&case, delivery, &at));
                } else {
                    assert_eq!((response.status().as_u16(), seen.len()), (401, 0), "{at}");
                    let Some(Refusal::Unverified(error)) = response.extensions().get() else {
                        panic!("{at}: no cause in {response:?}");
                    };
                    assert!(case.allows_reason(error.reason()), "{at}: {error}");
                }
            }
        }
    });
}
