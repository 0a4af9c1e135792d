//! Runs a handler unless its event has been handled.

use std::fmt;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use super::{Sleep, backend};
use crate::reply::WithSources;
use crate::store::{Claim, Claims};
use crate::{Delivery, Endpoint, Refusal, Reply};

/// The core of an adapter's `skip_duplicates`.
#[derive(Clone)]
pub struct Once(Arc<dyn Claims>);

impl Once {
    /// Skips the duplicates among this endpoint's events.
    ///
    /// # Panics
    ///
    /// If `claims` belongs to another endpoint. Sharing it would let one subscription's ids
    /// suppress another's events.
    #[track_caller]
    pub fn new<T>(endpoint: &Endpoint<T>, claims: impl Claims) -> Self {
        assert!(
            Arc::ptr_eq(&endpoint.config, &claims.endpoint().config),
            "`skip_duplicates` got a queue of another endpoint; make the queue and the layer from \
             clones of one endpoint, and give each endpoint its own queue"
        );
        Self(Arc::new(claims))
    }

    /// Claims the event, runs the handler, and marks the event done if it succeeded. Otherwise, or
    /// on a panic, the claim is released; the panic then continues. If the handler does not
    /// run, the request comes back with the reply to it.
    ///
    /// Spawn this as a task, so that a sender that hangs up does not cancel it.
    pub async fn run<Q, F: Future>(
        &self,
        delivery: &Delivery,
        request: Q,
        handler: impl FnOnce(Q) -> F,
        succeeded: fn(&F::Output) -> bool,
        sleep: Sleep,
    ) -> Result<F::Output, (Q, Reply)> {
        let config = delivery.config();
        let lease = match backend(config, sleep, self.0.claim(delivery)).await {
            Ok(Claim::Acquired(lease)) => lease,
            Ok(Claim::Untracked) => return Ok(handler(request).await),
            Ok(Claim::Done) => {
                config.log_skipped("a duplicate", Some(delivery));
                return Err((request, config.acknowledge()));
            }
            Ok(Claim::Busy) => return Err((request, config.refuse(Refusal::InProgress))),
            Err(error) => return Err((request, config.refuse(Refusal::StoreFailed(error)))),
        };
        let mut handler = pin!(async { handler(request).await });
        let outcome = poll_fn(|cx| {
            catch_unwind(AssertUnwindSafe(|| handler.as_mut().poll(cx)))
                .map_or_else(|panic| Poll::Ready(Err(panic)), |poll| poll.map(Ok))
        })
        .await;
        let is_done = outcome.as_ref().is_ok_and(succeeded);
        let settle = if is_done { lease.complete() } else { lease.release() };
        // The handler's reply stands either way: its work is done, or the lease will expire.
        if let Err(error) = backend(config, sleep, settle).await {
            let refusal = Refusal::StoreFailed(error);
            let (provider, cause) = (config.scheme.name, WithSources(&refusal));
            tracing::error!(target: "hookseal", provider, is_done, %cause, "outcome not recorded");
        }
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Once").finish_non_exhaustive()
    }
}
