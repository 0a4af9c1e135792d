//! The process that gets killed: this test binary again, running a receiver and a worker.

use std::{
    env,
    io::{self, BufRead, BufReader},
    net::SocketAddr,
    process::{self, Child, Command, Stdio},
    sync::Mutex,
    thread,
    time::Duration,
};

use axum::{Router, routing::post_service};
use hookseal::{
    BoxError, Delivery, Endpoint, Verified, onesign,
    store::{BoxFuture, Store},
};
use hookseal_axum::Receiver;
use hookseal_inbox::{Failure, Job, Options, Queue, Worker, sqlx};

pub const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    Defaults,
    ShortLease,
    /// With a short lease, and with the mistake that the test must be able to find.
    AcknowledgeEarly,
}

pub struct Replica {
    command: Mutex<Command>,
    running: Mutex<Option<(Child, SocketAddr)>>,
}

impl Replica {
    pub fn start(url: &str, mode: Mode) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args(["--exact", "sqlite_loses_nothing", "--ignored", "--nocapture"])
            .env("CRASH_DATABASE", url)
            .env("CRASH_MODE", format!("{mode:?}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let replica = Self { command: command.into(), running: None.into() };
        replica.kill_and_restart();
        replica
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.running.lock().unwrap().as_ref().map(|(_, address)| *address)
    }

    pub fn kill_and_restart(&self) {
        self.kill();
        let mut child = self.command.lock().unwrap().spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let address = lines.find_map(|line| line.split_once("listening on ")?.1.parse().ok());
        *self.running.lock().unwrap() = Some((child, address.expect("the receiver did not start")));
    }

    /// Sends SIGKILL.
    fn kill(&self) {
        let running = self.running.lock().unwrap().take();
        if let Some((mut child, _)) = running {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.kill();
    }
}

/// In a process that [`Replica`] started, this never returns.
pub fn serve_if_child() {
    let (Ok(url), Ok(mode)) = (env::var("CRASH_DATABASE"), env::var("CRASH_MODE")) else { return };
    // Standard input closes when the test ends, however it ends.
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(0);
    });
    let served = tokio::runtime::Runtime::new().unwrap().block_on(serve(&url, &mode));
    panic!("the receiver stopped: {served:?}");
}

async fn serve(url: &str, mode: &str) -> Result<(), BoxError> {
    const TABLE: &str = "CREATE TABLE IF NOT EXISTS document_log (event_id TEXT NOT NULL)";
    let options = match mode {
        "Defaults" => Options::new(),
        _ => Options::new().lease(Duration::from_secs(1)),
    };
    let inbox = options.open(url).await?;
    let queue = inbox.queue("onesign", onesign::endpoint(SECRET)?.raw())?;
    let worker = if let Ok(pool) = inbox.pool::<sqlx::Sqlite>() {
        sqlx::query(TABLE).execute(&pool).await?;
        Worker::new().on(queue.clone(), on_sqlite)
    } else {
        sqlx::query(TABLE).execute(&inbox.pool::<sqlx::Postgres>()?).await?;
        Worker::new().on(queue.clone(), on_postgres)
    };
    let app = match mode {
        "AcknowledgeEarly" => Router::new().route("/", post_service(Receiver::new(Early(queue)))),
        _ => Router::new().route("/", post_service(Receiver::new(queue))),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    tokio::spawn(worker.run(std::future::pending()));
    Ok(axum::serve(listener, app).await?)
}

const LOG: &str = "INSERT INTO document_log VALUES ($1)";
/// Stands for slow work, and makes sure that a kill finds jobs running.
const WORK: Duration = Duration::from_millis(10);

async fn on_sqlite(job: Job) -> Result<(), Failure> {
    tokio::time::sleep(WORK).await;
    job.complete_with(async |tx: &mut sqlx::SqliteConnection| {
        Ok(sqlx::query(LOG).bind(job.id()).execute(tx).await.map(drop)?)
    })
    .await
}

async fn on_postgres(job: Job) -> Result<(), Failure> {
    tokio::time::sleep(WORK).await;
    job.complete_with(async |tx: &mut sqlx::PgConnection| {
        Ok(sqlx::query(LOG).bind(job.id()).execute(tx).await.map(drop)?)
    })
    .await
}

/// Answers first and stores a moment later.
struct Early(Queue);

impl Store for Early {
    fn endpoint(&self) -> Endpoint {
        Store::endpoint(&self.0)
    }

    fn store<'a>(&'a self, delivery: &'a Verified) -> BoxFuture<'a, Result<(), BoxError>> {
        let (queue, delivery) = (self.0.clone(), Delivery::clone(delivery));
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(20)).await;
            queue.add(&delivery).await
        });
        Box::pin(async { Ok(()) })
    }
}
