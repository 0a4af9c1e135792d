//! Runs one case against a fresh server for each adapter, level and wire.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hookseal::{Bytes, Delivery, Endpoint, EndpointBuilder, Refusal, Signer, Timestamp, providers};
use hookseal_inbox::{Filter, Inbox, Record};
use hookseal_tests::apps::{Adapter, Event, Site, block_on};
use http::Request;

use crate::client::{Client, Wire};
use crate::watch::panics_during;

const SECRET: &str = "whsec_YSBrZXkgdGhhdCBvbmx5IHRoZSB0ZXN0cyB1c2U=";
/// Longer than any case takes on a busy machine.
const PATIENCE: Duration = Duration::from_secs(40);

/// A scheme that signs an id, a time and the body, with no decoding and no deadline to speak of.
pub fn standard() -> EndpointBuilder {
    Endpoint::builder(providers::STANDARD_WEBHOOKS).body_timeout(PATIENCE * 2)
}

/// Runs `case` on every adapter and each of `wires`, one after another so that it can be metered.
pub fn each<T: Event>(
    wires: &[Wire],
    builder: impl Fn() -> EndpointBuilder<T> + Sync,
    case: impl AsyncFn(&Rig) + Sync,
) {
    run(wires, 1, builder, case);
}

/// Like [`each`], but all at once, for a case that mostly waits.
pub fn together<T: Event>(
    wires: &[Wire],
    builder: impl Fn() -> EndpointBuilder<T> + Sync,
    case: impl AsyncFn(&Rig) + Sync,
) {
    run(wires, usize::MAX, builder, case);
}

fn run<T: Event>(
    wires: &[Wire],
    at_once: usize,
    builder: impl Fn() -> EndpointBuilder<T> + Sync,
    case: impl AsyncFn(&Rig) + Sync,
) {
    let pairs = |wire: &Wire| Adapter::ALL.map(|adapter| (adapter, *wire));
    let pairs: Vec<_> = wires.iter().flat_map(pairs).collect();
    let (builder, case) = (&builder, &case);
    let panics = panics_during(|| {
        rlimit::increase_nofile_limit(4096).unwrap();
        for group in pairs.chunks(at_once) {
            thread::scope(|scope| {
                let start = |&(adapter, wire): &(Adapter, Wire)| {
                    let thread = thread::Builder::new().name(format!("{adapter:?} on {wire:?}"));
                    let work = move || block_on(Rig::run(adapter, wire, builder(), case));
                    thread.spawn_scoped(scope, work).unwrap()
                };
                let threads: Vec<_> = group.iter().map(start).collect();
                threads.into_iter().for_each(|thread| drop(thread.join()));
            });
        }
    });
    assert!(panics.is_empty(), "{}", panics.join("\n"));
}

/// A running server, with what it has done so far. Levels 2 and 3 stand on a SQLite file.
pub struct Rig {
    pub adapter: Adapter,
    pub wire: Wire,
    pub addr: SocketAddr,
    pub signer: Signer,
    inbox: Option<Inbox>,
    take_seen: Box<dyn Fn() -> Vec<Delivery>>,
    refusals: Arc<Mutex<Vec<Refusal>>>,
    heads: Arc<AtomicUsize>,
}

impl Rig {
    async fn run<T: Event>(
        adapter: Adapter,
        wire: Wire,
        builder: EndpointBuilder<T>,
        case: &impl AsyncFn(&Self),
    ) {
        let (refusals, heads) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<AtomicUsize>::default());
        let (refused, checked) = (refusals.clone(), heads.clone());
        let endpoint = (builder.secret(SECRET).backend_timeout(PATIENCE))
            .on_refusal(move |refusal, _| refused.lock().unwrap().push(refusal.clone()))
            .clock(move || {
                checked.fetch_add(1, Ordering::SeqCst);
                Timestamp::now()
            })
            .build()
            .unwrap();
        let signer = Signer::new(*endpoint.scheme(), SECRET).unwrap();
        let (mut site, mut inbox) = (Site::new(endpoint.clone()), None);
        let folder = tempfile::tempdir().unwrap();
        if adapter.level() > 1 {
            let opened = Inbox::open(folder.path().join("inbox.db").to_str().unwrap()).await;
            site = site.queue(inbox.insert(opened.unwrap()).queue("wire", endpoint).unwrap());
        }
        let server = site.serve(adapter);
        let take_seen = Box::new(move || site.take_seen());
        let rig =
            Self { adapter, wire, addr: server.addr, signer, inbox, take_seen, refusals, heads };
        let whole = async {
            case(&rig).await;
            rig.assert_still_verifies().await;
        };
        tokio::time::timeout(PATIENCE, whole).await.expect("the case hangs");
    }

    async fn assert_still_verifies(&self) {
        assert_eq!(self.post(&Request::default()).await, 401, "after the case");
    }

    pub async fn connect(&self) -> Client {
        Client::connect(self.addr, self.wire).await
    }

    /// Signs `body`, under a new id if the id is a header.
    pub fn sign(&self, body: impl Into<Bytes>) -> Request<Bytes> {
        self.signer.post("/", body.into()).unwrap()
    }

    /// Posts on a new connection, and returns the status.
    pub async fn post(&self, request: &Request<Bytes>) -> u16 {
        self.connect().await.post(request).await
    }

    /// Connects, and sends the head of `request` with its true length.
    pub async fn begin(&self, request: &Request<Bytes>) -> Client {
        let mut client = self.connect().await;
        client.send_head(request, request.body().len()).await;
        client
    }

    /// What has reached the handler or the inbox since the last call.
    pub fn take_seen(&self) -> Vec<Delivery> {
        (self.take_seen)()
    }

    /// Checks that exactly these bodies have got through since the last call.
    #[track_caller]
    pub fn assert_seen(&self, bodies: &[&[u8]]) {
        let seen = self.take_seen();
        let is_same = seen.iter().map(|it| &it.body()[..]).eq(bodies.iter().copied());
        assert!(is_same, "expected {} deliveries, and got {seen:?}", bodies.len());
    }

    /// The causes of the refusals since the last call, whether or not a client was left to see them.
    pub fn take_refusals(&self) -> Vec<Refusal> {
        std::mem::take(&mut self.refusals.lock().unwrap())
    }

    /// How many heads have had their signing time checked, the last step before the body is read.
    pub fn heads_checked(&self) -> usize {
        self.heads.load(Ordering::SeqCst)
    }

    /// The inbox's rows. Level 1 has none.
    pub async fn records(&self) -> Vec<Record> {
        let Some(inbox) = &self.inbox else { return Vec::new() };
        inbox.list(&Filter::new(), 100).await.unwrap()
    }
}

/// Waits for something that a server thread brings about.
pub async fn until(what: &str, holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(PATIENCE / 2, wait).await.unwrap_or_else(|_| panic!("never: {what}"));
}
