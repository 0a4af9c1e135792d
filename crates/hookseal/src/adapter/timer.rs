//! Deadlines on the adapter's timer.

use std::error::Error;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use crate::BoxError;
use crate::endpoint::Config;
use crate::store::BoxFuture;

/// The runtime's timer, such as `|time| Box::pin(tokio::time::sleep(time))`.
pub type Sleep = fn(Duration) -> BoxFuture<'static, ()>;

/// Runs `work` under one deadline. No timer is set for work that never has to wait.
pub(super) fn within<T>(
    limit: Duration,
    sleep: Sleep,
    mut work: impl Future<Output = T> + Unpin,
) -> impl Future<Output = Option<T>> {
    let mut timer = None;
    poll_fn(move |cx| match std::pin::Pin::new(&mut work).poll(cx) {
        Poll::Ready(done) => Poll::Ready(Some(done)),
        Poll::Pending => timer.get_or_insert_with(|| sleep(limit)).as_mut().poll(cx).map(|()| None),
    })
}

/// Runs a call to the store or the tenant look-up under the endpoint's backend timeout.
pub(super) async fn backend<T>(
    config: &Config,
    sleep: Sleep,
    call: BoxFuture<'_, Result<T, BoxError>>,
) -> Result<T, Arc<dyn Error + Send + Sync>> {
    let limit = config.backend_timeout;
    let late = || Err(format!("no answer within the backend timeout of {limit:?}").into());
    within(limit, sleep, call).await.unwrap_or_else(late).map_err(Arc::from)
}
