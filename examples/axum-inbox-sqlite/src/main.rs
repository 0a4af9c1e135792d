//! Stores each delivery in SQLite, answers at once, and handles it in the background.
//!
//! Set `AUTOSIGNLY_SECRET`, `ONESIGN_SECRET` and `DATABASE_URL` (a path such as `webhooks.db`).

mod documents;
mod handlers;

use std::{env, error::Error, process::ExitCode, time::Duration};

use axum::{Router, routing::post_service};
use hookseal_axum::{Receiver, autosignly, onesign};
use hookseal_inbox::{Inbox, Worker};
use tokio::{net::TcpListener, signal, time::timeout};

async fn serve() -> Result<(), Box<dyn Error>> {
    let autosignly = autosignly::endpoint(required("AUTOSIGNLY_SECRET")?)?;
    let onesign = onesign::endpoint(required("ONESIGN_SECRET")?)?;
    let database =
        env::var("DATABASE_URL").map_err(|_| "set DATABASE_URL to a path such as webhooks.db")?;
    let inbox = Inbox::open(database).await?;
    documents::create_tables(&inbox.pool()?).await?;
    let autosignly = inbox.queue("autosignly", autosignly)?;
    let onesign = inbox.queue("onesign", onesign)?;

    let app = Router::new()
        .route("/webhooks/autosignly", post_service(Receiver::new(autosignly.clone())))
        .route("/webhooks/onesign", post_service(Receiver::new(onesign.clone())));
    let port = env::var("PORT").map_or(Ok(3000), |port| port.parse::<u16>())?;
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    eprintln!("listening on {}", listener.local_addr()?);
    let server = axum::serve(listener, app).with_graceful_shutdown(stop_signal());
    let server = tokio::spawn(server.into_future());

    // On the signal, the worker finishes the jobs that it has begun.
    Worker::new()
        .on(autosignly, handlers::on_autosignly)
        .on(onesign, handlers::on_onesign)
        .run(stop_signal())
        .await;
    // axum would wait without end for a stalled request. A sender that gets no answer retries.
    let _ = timeout(Duration::from_secs(5), server).await;
    Ok(())
}

/// Ctrl-C, or the SIGTERM of a service manager.
async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = signal::unix::signal(signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = signal::ctrl_c() => {}
        };
    }
    let _ = signal::ctrl_c().await;
}

fn required(name: &str) -> Result<String, String> {
    env::var(name).map_err(|_| format!("set {name} to the secret that the provider showed you"))
}

#[tokio::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let Err(error) = serve().await else { return ExitCode::SUCCESS };
    for cause in std::iter::successors(Some(&*error), |&error| error.source()) {
        eprintln!("error: {cause}");
    }
    ExitCode::FAILURE
}
