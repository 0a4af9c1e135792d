//! What the worker does with each event.

use hookseal_actix::autosignly::{self, Payload};
use hookseal_actix::onesign::{self, Kind};
use hookseal_inbox::{Failure, Job};
use sqlx::PgConnection;

use crate::documents::{self, COMPLETED, Change};

pub async fn on_autosignly(job: Job<autosignly::Event>) -> Result<(), Failure> {
    let (document, status, at) = match &job.event().payload {
        Payload::DocumentSigned(it) => (&it.document_id, "signing", None),
        Payload::AllSignaturesDone(it) => (&it.document_id, COMPLETED, None),
        Payload::DocumentCancelled(it) => (&it.document_id, "cancelled", Some(it.cancelled_at)),
        Payload::DocumentRestored(it) => (&it.document_id, "signing", Some(it.restored_at)),
        _ => return Ok(()),
    };
    record(&job, Change { provider: "autosignly", document: Some(document), status, at }).await
}

/// OneSign publishes no schema for `data`. Check these names against your own deliveries.
#[derive(Default, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    envelope_id: Option<String>,
    id: Option<String>,
}

pub async fn on_onesign(job: Job<onesign::Event>) -> Result<(), Failure> {
    let event = job.event();
    let status = match event.kind() {
        Kind::EnvelopeCompleted => COMPLETED,
        Kind::Recipient => &event.name,
        _ => return Ok(()),
    };
    let data: Data = event.data.decode().unwrap_or_default();
    let document = data.envelope_id.as_deref().or(data.id.as_deref());
    record(&job, Change { provider: "onesign", document, status, at: event.created_at }).await
}

async fn record<T>(job: &Job<T>, change: Change<'_>) -> Result<(), Failure> {
    // Slow work, such as fetching the signed file, belongs here. It runs at least once.
    let id = job.id().unwrap_or_default();

    // These writes commit together with the job, so they happen exactly once.
    job.complete_with(async |tx: &mut PgConnection| Ok(documents::apply(tx, id, &change).await?))
        .await?;

    // What follows the commit happens at most once: a crash here skips it.
    let document = change.document.unwrap_or_default();
    println!("handled {} {} for {document:?}", id.escape_debug(), change.status.escape_debug());
    Ok(())
}
