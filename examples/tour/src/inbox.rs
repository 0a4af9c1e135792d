//! Level 3: deliveries are stored, acknowledged at once, and worked through in the background.

use std::path::Path;
use std::time::Duration;

use axum::Router;
use axum::routing::post_service;
use hookseal_axum::providers::ONESIGN;
use hookseal_axum::{BoxError, Receiver, Signer, onesign};
use hookseal_inbox::{Failure, Inbox, Job, Queue, Worker};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinHandle};

use crate::stage::{Log, Stage, serve};
use crate::{new_secret, onesign_body};

pub async fn play(stage: &mut Stage) -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("inbox.db");
    let secret = new_secret(&ONESIGN)?;
    let sender = Signer::new(ONESIGN, &secret)?;
    let event =
        |url: &str, id: &str| sender.clone().id(id).post(url, onesign_body("recipient.signed"));

    let (url, server, queue) = start_receiver(&file, &secret).await?;
    let (stop, worker) = start_worker(queue, stage.log.clone());
    println!("\nPOST {url}, with an inbox in SQLite");
    stage.send("a new event", event(&url, "evt_1")?, 200, &["handled evt_1"]).await?;
    stage.send("the same event again", event(&url, "evt_1")?, 200, &[]).await?;
    let reports = ["failed evt_flaky", "handled evt_flaky"];
    stage.send("a handler that fails once", event(&url, "evt_flaky")?, 200, &reports).await?;

    drop(stop);
    worker.await?;
    stage.send("an event while no worker runs", event(&url, "evt_2")?, 200, &[]).await?;
    server.abort();

    let (url, _server, queue) = start_receiver(&file, &secret).await?;
    let (stop, worker) = start_worker(queue, stage.log.clone());
    stage.expect("a restart on the same file", &["handled evt_2"]).await;
    stage.send("the first event, after the restart", event(&url, "evt_1")?, 200, &[]).await?;
    drop(stop);
    Ok(worker.await?)
}

async fn start_receiver(
    file: &Path,
    secret: &str,
) -> Result<(String, AbortHandle, Queue<onesign::Event>), BoxError> {
    let inbox = Inbox::open(file.to_string_lossy()).await?;
    let queue = inbox.queue("onesign", onesign::endpoint(secret)?)?;
    let app = Router::new().route("/onesign", post_service(Receiver::new(queue.clone())));
    let (base, server) = serve(app).await?;
    Ok((format!("{base}/onesign"), server, queue))
}

/// The worker runs until the sender that this returns is dropped.
fn start_worker(queue: Queue<onesign::Event>, log: Log) -> (oneshot::Sender<()>, JoinHandle<()>) {
    let (stop, stopped) = oneshot::channel();
    let worker = Worker::new()
        .backoff(Duration::from_millis(100), Duration::from_secs(1))
        .on(queue, move |job| handle(job, log.clone()));
    (stop, tokio::spawn(worker.run(async { stopped.await.unwrap_or_default() })))
}

async fn handle(job: Job<onesign::Event>, log: Log) -> Result<(), Failure> {
    let id = job.id().unwrap_or_default();
    if id == "evt_flaky" && job.attempt() == 1 {
        log.send(format!("failed {id}"))?;
        return Err(std::io::Error::other("the archive is down").into());
    }
    Ok(log.send(format!("handled {id}"))?)
}
