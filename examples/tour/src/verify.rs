//! Level 1: only genuine, recent deliveries reach a handler.

use std::time::Duration;

use axum::Router;
use axum::routing::post;
use hookseal_axum::autosignly::{self, Payload};
use hookseal_axum::onesign::{self, Kind};
use hookseal_axum::providers::{AUTOSIGNLY, ONESIGN};
use hookseal_axum::{BoxError, Endpoint, Scheme, Signer, Timestamp, VerifiedWebhook};

use crate::stage::{Stage, serve};
use crate::{new_secret, onesign_body};

pub async fn play(stage: &mut Stage) -> Result<(), BoxError> {
    let secrets = (new_secret(&AUTOSIGNLY)?, new_secret(&ONESIGN)?);
    let autosignly = autosignly::endpoint(&secrets.0)?;
    let onesign = onesign::endpoint(&secrets.1)?;

    let log = stage.log.clone();
    let on_autosignly = async move |hook: VerifiedWebhook<autosignly::Event>| {
        let is_known = !matches!(hook.event().payload, Payload::Unknown { .. });
        let _ = log.send(report(is_known, hook.secret_index()));
    };
    let log = stage.log.clone();
    let on_onesign = async move |hook: VerifiedWebhook<onesign::Event>| {
        let _ = log.send(report(hook.event().kind() != Kind::Unknown, hook.secret_index()));
    };
    let app = Router::new()
        .route("/autosignly", post(on_autosignly).with_state(autosignly.clone()))
        .route("/onesign", post(on_onesign).with_state(onesign.clone()));
    let (base, _server) = serve(app).await?;

    let bodies = [autosignly_body("DOCUMENT_SIGNED"), autosignly_body("DOCUMENT_ARCHIVED")];
    play_provider(stage, &base, &autosignly.raw(), &secrets.0, ONESIGN, bodies).await?;
    let bodies = [onesign_body("envelope.completed"), onesign_body("archive.sealed")];
    play_provider(stage, &base, &onesign.raw(), &secrets.1, AUTOSIGNLY, bodies).await
}

fn report(is_known: bool, secret_index: usize) -> String {
    if is_known { format!("handled under secret {secret_index}") } else { "left alone".into() }
}

async fn play_provider(
    stage: &mut Stage,
    base: &str,
    endpoint: &Endpoint,
    secret: &str,
    other: Scheme,
    [known, unknown]: [String; 2],
) -> Result<(), BoxError> {
    let scheme = *endpoint.scheme();
    let url = &format!("{base}/{}", scheme.name());
    let sign = |signer: &Signer| signer.post(url, known.clone());
    let sender = Signer::new(scheme, secret)?;
    println!("\nPOST {url}");

    stage.send("genuine", sign(&sender)?, 200, &["handled under secret 0"]).await?;
    let tampered = sign(&sender)?.map(|body| body.replace("doc_1", "doc_2"));
    stage.send("body changed after signing", tampered, 401, &[]).await?;
    let earlier = sender.clone().at(Timestamp::now() - Duration::from_secs(600));
    stage.send("signed ten minutes ago", sign(&earlier)?, 401, &[]).await?;
    let stranger = Signer::new(other, secret)?;
    stage.send("signed as the other provider does", sign(&stranger)?, 401, &[]).await?;
    let novel = sender.post(url, unknown)?;
    stage.send("a type that we do not know", novel, 200, &["left alone"]).await?;

    let next_secret = new_secret(&scheme)?;
    let next = Signer::new(scheme, &next_secret)?;
    endpoint.set_secrets([&next_secret, secret])?;
    stage
        .send("rotating: the old secret", sign(&sender)?, 200, &["handled under secret 1"])
        .await?;
    stage.send("rotating: the new secret", sign(&next)?, 200, &["handled under secret 0"]).await?;
    endpoint.set_secrets([&next_secret])?;
    stage.send("rotated: the old secret", sign(&sender)?, 401, &[]).await
}

fn autosignly_body(name: &str) -> String {
    format!(
        r#"{{"eventId":"evt_1","companyId":"co_1","companyApiId":"PROD","eventType":"{name}",
            "payload":{{"documentId":"doc_1","signerId":"signer_1"}}}}"#
    )
}
