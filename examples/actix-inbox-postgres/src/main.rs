//! Stores each delivery in Postgres, answers at once, and handles it in the background. Any number
//! of copies can share the database.
//!
//! Set `AUTOSIGNLY_SECRET`, `ONESIGN_SECRET` and `DATABASE_URL` (`postgres://…`).

mod documents;
mod handlers;

use std::{env, error::Error, process::ExitCode};

use actix_web::{App, HttpServer, web};
use hookseal_actix::{Receiver, autosignly, onesign};
use hookseal_inbox::{Inbox, Worker};

async fn serve() -> Result<(), Box<dyn Error>> {
    let autosignly = autosignly::endpoint(required("AUTOSIGNLY_SECRET")?)?;
    let onesign = onesign::endpoint(required("ONESIGN_SECRET")?)?;
    let database = env::var("DATABASE_URL").map_err(|_| "set DATABASE_URL to a postgres:// URL")?;
    // Opened out here, since the closure below runs once for each of actix's threads.
    let inbox = Inbox::open(database).await?;
    documents::create_tables(&inbox.pool()?).await?;
    let autosignly = inbox.queue("autosignly", autosignly)?;
    let onesign = inbox.queue("onesign", onesign)?;

    let worker = Worker::new()
        .on(autosignly.clone(), handlers::on_autosignly)
        .on(onesign.clone(), handlers::on_onesign);
    let port = env::var("PORT").map_or(Ok(3000), |port| port.parse::<u16>())?;
    let server = HttpServer::new(move || {
        App::new()
            .service(web::resource("/webhooks/autosignly").post(Receiver::new(autosignly.clone())))
            .service(web::resource("/webhooks/onesign").post(Receiver::new(onesign.clone())))
    })
    // With the worker's 20 s, this fits in the 30 s that many service managers allow after SIGTERM.
    .shutdown_timeout(5)
    .bind(("127.0.0.1", port))?;
    eprintln!("listening on {}", server.addrs()[0]);

    // The worker runs for as long as the server does, and then finishes the jobs that it has begun.
    let mut served = Ok(());
    worker.run(async { served = server.run().await }).await;
    Ok(served?)
}

fn required(name: &str) -> Result<String, String> {
    env::var(name).map_err(|_| format!("set {name} to the secret that the provider showed you"))
}

#[actix_web::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let Err(error) = serve().await else { return ExitCode::SUCCESS };
    for cause in std::iter::successors(Some(&*error), |&error| error.source()) {
        eprintln!("error: {cause}");
    }
    ExitCode::FAILURE
}
