//! An endpoint under a name: where the adapters hand deliveries to the inbox.

use std::{fmt, sync::Arc};

use hookseal::{
    BoxError, Delivery, Endpoint, Raw, Verified,
    store::{BoxFuture, Claim, Claims, Lease, Store},
};
use tokio::sync::watch;

use crate::{
    Error, Inbox,
    entry::{self, Entry, Key},
    writer::{Admission, Hold, new_token},
};

type KeyFn = dyn Fn(&Delivery) -> Option<String> + Send + Sync;

/// One endpoint's share of an [`Inbox`], made by [`Inbox::queue`].
///
/// Give it to an adapter's `skip_duplicates` or `Receiver`, and to a [`Worker`](crate::Worker).
pub struct Queue<T = Raw> {
    pub(crate) inbox: Inbox,
    pub(crate) name: Arc<str>,
    pub(crate) endpoint: Endpoint<T>,
    pub(crate) wake: watch::Sender<()>,
    key: Option<Arc<KeyFn>>,
}

impl<T> Queue<T> {
    pub(crate) fn new(
        inbox: Inbox,
        name: Arc<str>,
        endpoint: Endpoint<T>,
        wake: watch::Sender<()>,
    ) -> Self {
        Self { inbox, name, endpoint, wake, key: None }
    }

    /// The name that the queue was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Recognises duplicates by what `key` returns, instead of by the event's id.
    ///
    /// Use it for a provider that sends no id, and build it from signed data only. A delivery for
    /// which it returns `None` or empty text is never taken for a duplicate.
    ///
    /// ```
    /// # fn key(queue: hookseal_inbox::Queue) {
    /// let queue = queue.duplicate_key(|delivery| {
    ///     let body: serde_json::Value = serde_json::from_slice(delivery.body()).ok()?;
    ///     Some(format!("{}:{}", body["order"].as_u64()?, body["status"].as_str()?))
    /// });
    /// # }
    /// ```
    #[must_use]
    pub fn duplicate_key(
        mut self,
        key: impl Fn(&Delivery) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.key = Some(Arc::new(key));
        self
    }

    /// Stores an event that you fetched yourself, through the same duplicate check as a delivery.
    ///
    /// Returns whether there is new work: `false` means that the inbox has the event already.
    /// Nothing is verified or filtered, so add only what came from the provider's own API.
    ///
    /// ```
    /// # use hookseal::onesign;
    /// # async fn catch_up(inbox: hookseal_inbox::Inbox, secret: String, id: &str, body: Vec<u8>)
    /// # -> Result<(), Box<dyn std::error::Error>> {
    /// let endpoint = onesign::endpoint(secret)?;
    /// let queue = inbox.queue("onesign-live", endpoint.clone())?;
    /// let missed = queue.add(&endpoint.restore(&[("webhook-id", id)], body, None)).await?;
    /// # Ok(()) }
    /// ```
    pub async fn add(&self, delivery: &Delivery) -> Result<bool, Error> {
        self.put(delivery, true).await
    }

    /// The result is exact only for an entry inserted `alone`, since a batch reports just a count.
    async fn put(&self, delivery: &Delivery, alone: bool) -> Result<bool, Error> {
        let key = self.key_of(delivery).unwrap_or_else(rand::random);
        let entry = Entry::job(key, self.name.clone(), delivery);
        match self.inbox.0.writer.admit(entry, alone, Some(self.wake.clone()), None).await? {
            Admission::Stored => Ok(true),
            Admission::Pending | Admission::Finished => Ok(false),
            Admission::Busy | Admission::Acquired(_) => Err(Error::Busy),
        }
    }

    fn key_of(&self, delivery: &Delivery) -> Option<Key> {
        let hash = |id: &str| entry::key(&self.name, delivery.tenant(), id);
        match &self.key {
            Some(key) => key(delivery).filter(|id| !id.is_empty()).map(|id| hash(&id)),
            None => delivery.id().map(hash),
        }
    }
}

impl<T: 'static> Store for Queue<T> {
    fn endpoint(&self) -> Endpoint {
        self.endpoint.raw()
    }

    fn store<'a>(&'a self, delivery: &'a Verified) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(async move { Ok(self.put(delivery, false).await.map(drop)?) })
    }
}

impl<T: 'static> Claims for Queue<T> {
    fn endpoint(&self) -> Endpoint {
        self.endpoint.raw()
    }

    fn claim<'a>(&'a self, delivery: &'a Delivery) -> BoxFuture<'a, Result<Claim, BoxError>> {
        Box::pin(async move {
            let Some(key) = self.key_of(delivery) else { return Ok(Claim::Untracked) };
            let entry = Entry::claim(key, self.name.clone(), delivery, new_token());
            let inbox = &self.inbox.0;
            let holder = inbox.writer.holder(inbox.options.max_claim);
            Ok(match inbox.writer.admit(entry, false, None, Some(holder)).await? {
                Admission::Acquired(hold) => Claim::Acquired(Box::new(hold)),
                Admission::Finished => Claim::Done,
                Admission::Busy | Admission::Pending | Admission::Stored => Claim::Busy,
            })
        })
    }
}

impl Lease for Hold {
    fn complete(self: Box<Self>) -> BoxFuture<'static, Result<(), BoxError>> {
        let completed = Hold::complete(*self);
        Box::pin(async { Ok(completed.await?) })
    }

    fn release(self: Box<Self>) -> BoxFuture<'static, Result<(), BoxError>> {
        let released = Hold::release(*self);
        Box::pin(async { Ok(released.await?) })
    }
}

impl<T> Clone for Queue<T> {
    fn clone(&self) -> Self {
        Self {
            inbox: self.inbox.clone(),
            name: self.name.clone(),
            endpoint: self.endpoint.clone(),
            wake: self.wake.clone(),
            key: self.key.clone(),
        }
    }
}

impl<T> fmt::Debug for Queue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("name", &self.name)
            .field("scheme", &self.endpoint.scheme().name())
            .finish_non_exhaustive()
    }
}
