//! Serves a router on loopback, sends requests to it, and checks what follows.

use std::time::Duration;

use axum::Router;
use axum::http::Request;
use hookseal_axum::BoxError;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// Where handlers report what they did.
pub type Log = UnboundedSender<String>;

pub struct Stage {
    pub log: Log,
    heard: UnboundedReceiver<String>,
    pub surprises: usize,
}

impl Stage {
    pub fn new() -> Self {
        let (log, heard) = unbounded_channel();
        Self { log, heard, surprises: 0 }
    }

    /// Sends a request, and expects this status and exactly these reports from the handlers.
    pub async fn send(
        &mut self,
        title: &str,
        request: Request<String>,
        status: u16,
        reports: &[&str],
    ) -> Result<(), BoxError> {
        let client = Client::builder(TokioExecutor::new()).build_http();
        let answer = client.request(request).await?.status().as_u16();
        let heard = self.listen(reports.len()).await;
        self.show(title, &answer.to_string(), &heard, answer == status && heard == reports);
        Ok(())
    }

    /// Expects exactly these reports, with no request.
    pub async fn expect(&mut self, title: &str, reports: &[&str]) {
        let heard = self.listen(reports.len()).await;
        self.show(title, "", &heard, heard == reports);
    }

    /// Waits for `count` reports, and then a moment more for any that should not come.
    async fn listen(&mut self, count: usize) -> Vec<String> {
        let mut heard = Vec::new();
        loop {
            let wait = Duration::from_millis(if heard.len() < count { 10_000 } else { 50 });
            match tokio::time::timeout(wait, self.heard.recv()).await {
                Ok(Some(report)) => heard.push(report),
                _ => return heard,
            }
        }
    }

    fn show(&mut self, title: &str, status: &str, heard: &[String], is_expected: bool) {
        self.surprises += usize::from(!is_expected);
        let verdict = if is_expected { "ok" } else { "UNEXPECTED" };
        let heard = if heard.is_empty() { "no handler ran".into() } else { heard.join(", then ") };
        println!("  {verdict}  {title:<38} {status:<3}  {heard}");
    }
}

/// Serves on a free port, and returns the base URL and the server's task.
pub async fn serve(app: Router) -> Result<(String, tokio::task::AbortHandle), BoxError> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    Ok((url, tokio::spawn(axum::serve(listener, app).into_future()).abort_handle()))
}
