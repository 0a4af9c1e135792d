//! Secrets that are looked up for each request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use hookseal::providers::ONESIGN;
use hookseal::{Signer, Tenant, Timestamp, onesign};
use hookseal_tests::apps::{Adapter, Site, block_on};

use crate::{ONESIGN_EVENT, OTHER_SECRET, SECRET, post, signer};

#[test]
fn the_look_up_decides_the_reply() {
    let endpoint = onesign::builder().backend_timeout(Duration::from_millis(20)).tenants(|head| {
        let name = head.header("x-tenant").unwrap_or(&head.path()[1..]).to_lowercase();
        async move {
            Ok(match name.as_str() {
                "acme" => Some(Tenant::new("tenant-1", [OTHER_SECRET, &format!("{SECRET}\n")])),
                "globex" => Some(Tenant::new("tenant-2", [OTHER_SECRET])),
                "revoked" => Some(Tenant::new("tenant-3", [""; 0])),
                "blank" => Some(Tenant::new("tenant-4", ["whsec_"])),
                "down" => return Err("the database is down".into()),
                "slow" => std::future::pending().await,
                _ => None,
            })
        }
    });
    let site = Site::new(endpoint.build().unwrap());
    for (path, header, status, tenant) in [
        ("/acme", None, 200, Some("tenant-1")),
        ("/ACME?x=1", None, 200, Some("tenant-1")),
        ("/", Some("acme"), 200, Some("tenant-1")),
        ("/globex", None, 401, None),
        ("/nobody", None, 401, None),
        ("/revoked", None, 401, None),
        ("/blank", None, 503, None),
        ("/down", None, 503, None),
        ("/slow", None, 503, None),
    ] {
        for adapter in Adapter::ALL {
            let mut request = post(&signer(ONESIGN), path, ONESIGN_EVENT);
            request.headers_mut().extend(
                header.map(|it| {
                    ("x-tenant".parse::<http::HeaderName>().unwrap(), it.parse().unwrap())
                }),
            );
            let response = block_on(site.call(adapter, request));
            let seen = site.take_seen();
            let tenants: Vec<_> = seen.iter().map(|it| it.tenant().unwrap()).collect();
            assert_eq!(
                (response.status().as_u16(), tenants),
                (status, Vec::from_iter(tenant)),
                "{path} on {adapter:?}"
            );
            assert_eq!(response.headers().contains_key("retry-after"), status == 503);
        }
    }
}

#[test]
fn the_look_up_runs_after_the_head_has_passed_and_is_never_cached() {
    for adapter in Adapter::ALL {
        let state = Arc::new((AtomicUsize::new(0), AtomicBool::new(false)));
        let shared = Arc::clone(&state);
        let endpoint = onesign::builder().tenants(move |_| {
            shared.0.fetch_add(1, Ordering::Relaxed);
            let secret = if shared.1.load(Ordering::Relaxed) { OTHER_SECRET } else { SECRET };
            async move { Ok(Some(Tenant::new("acme", [secret]))) }
        });
        let site = Site::new(endpoint.build().unwrap());
        let send = |signer: &Signer| {
            let status = block_on(site.call(adapter, post(signer, "/", ONESIGN_EVENT))).status();
            (status.as_u16(), state.0.load(Ordering::Relaxed))
        };
        assert_eq!(send(&signer(hookseal::providers::STRIPE)), (401, 0));
        assert_eq!(send(&signer(ONESIGN).at(Timestamp::UNIX_EPOCH)), (401, 0));
        assert_eq!(send(&signer(ONESIGN)), (200, 1));
        state.1.store(true, Ordering::Relaxed);
        assert_eq!(send(&signer(ONESIGN)), (401, 2), "{adapter:?}");
    }
}
