//! A request in, through a router, to a handler that holds the event.

use std::hint::black_box;

use actix_web::rt::Runtime;
use actix_web::{HttpResponse, web};
use anyhow::Result;
use axum::error_handling::HandleErrorLayer;
use axum::extract::{Request, State};
use axum::routing::{MethodRouter, post};
use axum::{Extension, Json};
use axum_standardwebhooks::{SharedWebhook, StandardWebhook, Webhook};
use hookseal::onesign::{self, Event};
use hookseal::{BoxError, Bytes, Verified};
use hookseal_axum::{VerifiedWebhook, WebhookLayer};
use hookseal_benches::events::{Check, Derived, Envelope};
use hookseal_benches::race::{Contender, Times, race};
use hookseal_benches::report::{Filter, at_least, detail, details};
use hookseal_benches::sample::{self, KIB, PATH, SECRET};
use hookseal_benches::serve::Exchange;
use http::{HeaderMap, StatusCode};
use http_body_util::Full;
use tower::ServiceBuilder;
use webhook_verify::actix::{VerifiedBody, WebhookConfig};
use webhook_verify::tower::VerifyLayer;
use webhook_verify::{Provider, Secret, VerifyOptions};

use crate::BUDGET;

const AXUM_ADAPTERS: &[&str] = &["webhook-verify layer", "axum-standardwebhooks"];
const AXUM_PEERS: &[&str] = &["webhook-verify", "axum-standardwebhooks"];

pub(crate) fn run(filter: &Filter) -> Result<()> {
    let runtime = Runtime::new()?;
    for (name, size, target) in [("typed-1k", KIB, 2.0), ("typed-16k", 16 * KIB, 2.5)] {
        if filter.wants(name) {
            let sample = sample::onesign(size)?;
            typed_on_axum(name, target, Exchange::new(&runtime, &sample))?;
            typed_on_actix(name, target, Exchange::new(&runtime, &sample))?;
        }
    }
    if filter.wants("own-type") {
        for (name, size) in [("own-type/1k", KIB), ("own-type/16k", 16 * KIB)] {
            own_type(name, Exchange::new(&runtime, &sample::onesign(size)?))?;
        }
    }
    if filter.wants("raw-layer") {
        raw_layer(Exchange::new(&runtime, &sample::onesign(KIB)?))?;
    }
    Ok(())
}

fn typed_on_axum(name: &str, target: f64, exchange: Exchange<'_>) -> Result<()> {
    let endpoint = onesign::endpoint(SECRET)?;
    let extractor = post(async |hook: VerifiedWebhook<Event>| hook.event().check());
    let layered = post(async |hook: Extension<Verified<Event>>| hook.event().check());
    let decoding = post(async |hook: VerifiedWebhook<Event>| {
        hook.event().data.decode::<Envelope>().expect("the sample decodes").check();
    });
    let mut contenders = vec![
        exchange.axum("hookseal extractor", extractor.with_state(endpoint.clone())),
        exchange.axum("hookseal layer", layered.route_layer(WebhookLayer::new(endpoint.clone()))),
        exchange.axum("hookseal extractor, data.decode()", decoding.with_state(endpoint)),
        exchange.axum("unverified Json", post(on_json)),
        exchange.axum("router alone", post(async || ())),
    ];
    contenders.extend(axum_peers(exchange)?);
    let times = race(BUDGET, contenders);
    let (peer, json) = (times.fastest(AXUM_PEERS), times.of("unverified Json"));
    for (comparison, theirs, ours, target) in [
        ("axum-extractor", peer, "hookseal extractor", target),
        ("tower-layer", peer, "hookseal layer", target),
        ("decoded-data", peer, "hookseal extractor, data.decode()", 1.0),
        ("unverified-json", json, "hookseal extractor", 1.0),
    ] {
        at_least(&format!("{name}/{comparison}"), theirs / times.of(ours), target);
    }
    axum_details(&times);
    Ok(())
}

fn typed_on_actix(name: &str, target: f64, exchange: Exchange<'_>) -> Result<()> {
    let ours = web::resource(PATH)
        .app_data(onesign::endpoint(SECRET)?)
        .post(async |hook: hookseal_actix::VerifiedWebhook<Event>| hook.event().acknowledge());
    let peer = web::resource(PATH)
        .app_data(WebhookConfig::new(Provider::StandardWebhooks, Secret::new(SECRET)))
        .post(async |body: VerifiedBody| derive(&body).acknowledge());
    let json = web::resource(PATH).post(async |event: web::Json<Derived>| event.acknowledge());
    let contenders = vec![
        exchange.actix("hookseal extractor", ours),
        exchange.actix("webhook-verify extractor", peer),
        exchange.actix("unverified Json", json),
        exchange.actix("router alone", web::resource(PATH).post(HttpResponse::Ok)),
    ];
    let times = race(BUDGET, contenders);
    let lead = times.of("webhook-verify extractor") / times.of("hookseal extractor");
    at_least(&format!("{name}/actix-extractor"), lead, target);
    details(&times);
    Ok(())
}

fn own_type(name: &str, exchange: Exchange<'_>) -> Result<()> {
    let endpoint = onesign::endpoint(SECRET)?.typed::<Derived>();
    let ours = post(async |hook: VerifiedWebhook<Derived>| hook.event().check());
    let mut contenders = vec![exchange.axum("hookseal extractor", ours.with_state(endpoint))];
    contenders.extend(axum_peers(exchange)?);
    let times = race(BUDGET, contenders);
    at_least(name, times.fastest(AXUM_PEERS) / times.of("hookseal extractor"), 1.5);
    axum_details(&times);
    Ok(())
}

fn raw_layer(exchange: Exchange<'_>) -> Result<()> {
    let handler = || post(async |body: Bytes| assert_eq!(black_box(body).len(), KIB));
    let layer = WebhookLayer::new(onesign::endpoint(SECRET)?.raw());
    let empty = tower::util::MapRequestLayer::new(|request: Request| request);
    let contenders = vec![
        exchange.axum("hookseal layer", handler().route_layer(layer)),
        exchange.axum("webhook-verify layer", behind_peer_layer(handler())),
        exchange.axum("unverified Bytes", handler()),
        exchange.axum("unverified Bytes, empty layer", handler().route_layer(empty)),
    ];
    let times = race(BUDGET, contenders);
    at_least("raw-layer", times.of("webhook-verify layer") / times.of("hookseal layer"), 1.4);
    details(&times);
    Ok(())
}

fn axum_details(times: &Times) {
    details(times);
    let lead = times.fastest(AXUM_ADAPTERS) / times.of("hookseal extractor");
    detail("extractor's lead over the peers' adapters", &format!("{lead:.2}"));
}

/// Each ordinary way to get a verified [`Derived`] in axum without hookseal.
fn axum_peers(exchange: Exchange<'_>) -> Result<[Contender<'_>; 3]> {
    let secret: &Secret = Box::leak(Box::new(Secret::new(SECRET)));
    let by_hand = post(async |State(secret): State<&Secret>, request: Request| {
        // The `HeaderMap` extractor would copy the headers.
        let (parts, body) = request.into_parts();
        let body = axum::body::to_bytes(body, 2 * sample::MIB).await.expect("the body arrives");
        verify_and_derive(secret, &parts.headers, &body).check();
    });
    let extractor = post(async |event: StandardWebhook<Json<Derived>>| event.0.check());
    let webhook = SharedWebhook::new(Webhook::new(SECRET)?);
    Ok([
        exchange.axum("webhook-verify layer, Json", behind_peer_layer(post(on_json))),
        exchange.axum("webhook-verify in the handler", by_hand.with_state(secret)),
        exchange.axum("axum-standardwebhooks", extractor.with_state(webhook)),
    ])
}

fn verify_and_derive(secret: &Secret, headers: &HeaderMap, body: &[u8]) -> Derived {
    let (provider, options) = (Provider::StandardWebhooks, VerifyOptions::default());
    webhook_verify::verify(provider, headers, body, secret, options).expect("it is genuine");
    derive(body)
}

fn derive(body: &[u8]) -> Derived {
    serde_json::from_slice(body).expect("the sample decodes")
}

/// axum takes only layers that cannot fail, so this one needs its error handled.
fn behind_peer_layer(route: MethodRouter) -> MethodRouter {
    route.route_layer(
        ServiceBuilder::new()
            .layer(HandleErrorLayer::new(async |_: BoxError| StatusCode::BAD_REQUEST))
            .layer(VerifyLayer::<Full<Bytes>>::new(
                Provider::StandardWebhooks,
                Secret::new(SECRET),
            )),
    )
}

async fn on_json(event: Json<Derived>) {
    event.check();
}
