//! Levels 2 and 3 on both frameworks, with a real inbox and with stores that fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hookseal::providers::{AUTOSIGNLY, DROPBOX, ONESIGN};
use hookseal::store::{BoxFuture, Claim, Claims, Lease, Store};
use hookseal::{BoxError, Bytes, Delivery, Endpoint, Tenant, Verified, autosignly, onesign};
use hookseal_inbox::{Filter, Inbox, State, Worker};
use hookseal_tests::apps::{Adapter, Event, Site, block_on};
use http::{Request, StatusCode};
use tokio::sync::{Semaphore, mpsc};

use crate::{AUTOSIGNLY_EVENT, ONESIGN_EVENT, SECRET, post, signer};

const LEVEL_2: [Adapter; 2] = [Adapter::AxumSkipDuplicates, Adapter::ActixSkipDuplicates];
const LEVEL_3: [Adapter; 2] = [Adapter::AxumReceiver, Adapter::ActixReceiver];

async fn new_inbox() -> Inbox {
    Inbox::open("sqlite::memory:").await.unwrap()
}

fn site_on<T: Event>(inbox: &Inbox, name: &str, endpoint: Endpoint<T>) -> Site<T> {
    Site::new(endpoint.clone()).queue(inbox.queue(name, endpoint).unwrap())
}

async fn new_site() -> Site<onesign::Event> {
    site_on(&new_inbox().await, "onesign", onesign::endpoint(SECRET).unwrap())
}

fn event(id: &str) -> Request<Bytes> {
    post(&signer(ONESIGN).id(id), "/", ONESIGN_EVENT)
}

/// The status, and how many times the handler has run since the last look.
async fn send<T: Event>(site: &Site<T>, adapter: Adapter, request: Request<Bytes>) -> (u16, usize) {
    (site.call(adapter, request).await.status().as_u16(), site.take_seen().len())
}

#[test]
fn only_a_2xx_makes_an_event_a_duplicate() {
    for adapter in LEVEL_2 {
        block_on(async {
            let calls = AtomicUsize::new(0);
            let site = new_site().await.handler(move |_| {
                let status = [500, 404, 302, 202][calls.fetch_add(1, Ordering::Relaxed) % 4];
                async move { StatusCode::from_u16(status).unwrap() }
            });
            assert_eq!(send(&site, adapter, event("a").map(|_| "forged".into())).await, (401, 0));
            for want in [(500, 1), (404, 1), (302, 1), (202, 1), (200, 0), (200, 0)] {
                assert_eq!(send(&site, adapter, event("a")).await, want, "{adapter:?}");
            }
            assert_eq!(send(&site, adapter, event("b")).await, (500, 1));
        });
    }
}

#[test]
fn a_panic_releases_the_event_and_goes_on() {
    for adapter in LEVEL_2 {
        block_on(async {
            let site = new_site().await;
            let panicking = site.clone().handler(async |_| panic!("on purpose"));
            let first =
                actix_web::rt::spawn(async move { panicking.call(adapter, event("a")).await });
            assert!(first.await.unwrap_err().is_panic());
            assert_eq!(send(&site, adapter, event("a")).await, (200, 2), "{adapter:?}");
        });
    }
}

/// A handler that reports its start, and answers `status` once it is given a permit.
fn gated(
    site: &Site<onesign::Event>,
    status: StatusCode,
) -> (Site<onesign::Event>, mpsc::UnboundedReceiver<()>, Arc<Semaphore>) {
    let ((start, started), gate) = (mpsc::unbounded_channel(), Arc::new(Semaphore::new(0)));
    let permits = Arc::clone(&gate);
    let site = site.clone().handler(move |_| {
        let (start, permits) = (start.clone(), Arc::clone(&permits));
        async move {
            start.send(()).unwrap();
            permits.acquire().await.unwrap().forget();
            status
        }
    });
    (site, started, gate)
}

#[test]
fn a_duplicate_is_not_acknowledged_while_the_first_may_fail() {
    for adapter in LEVEL_2 {
        block_on(async {
            let site = new_site().await;
            let (failing, mut started, gate) = gated(&site, StatusCode::BAD_GATEWAY);
            let first =
                actix_web::rt::spawn(async move { failing.call(adapter, event("a")).await });
            started.recv().await;
            for adapter in [adapter, Adapter::AxumReceiver] {
                let duplicate = site.call(adapter, event("a")).await;
                assert_eq!(duplicate.status(), 503, "{adapter:?}");
                assert!(duplicate.headers().contains_key("retry-after"));
            }
            gate.add_permits(1);
            assert_eq!(first.await.unwrap().status(), 502);
            assert_eq!(send(&site, adapter, event("a")).await, (200, 2), "{adapter:?}");
        });
    }
}

#[test]
fn a_sender_that_hangs_up_does_not_cancel_the_handler() {
    use tokio::io::AsyncWriteExt;

    for adapter in LEVEL_2 {
        block_on(async {
            let site = new_site().await;
            let (slow, mut started, gate) = gated(&site, StatusCode::OK);
            let server = slow.serve(adapter);
            let mut wire = format!(
                "POST / HTTP/1.1\r\nhost: x\r\ncontent-length: {}\r\n",
                ONESIGN_EVENT.len()
            );
            for (name, value) in event("a").headers() {
                wire += &format!("{name}: {}\r\n", value.to_str().unwrap());
            }
            let mut stream = tokio::net::TcpStream::connect(server.addr).await.unwrap();
            stream.write_all(format!("{wire}\r\n{ONESIGN_EVENT}").as_bytes()).await.unwrap();
            started.recv().await;
            // A reset, on which both frameworks drop the request's future.
            stream.set_zero_linger().unwrap();
            drop(stream);
            tokio::time::sleep(Duration::from_millis(100)).await;

            assert_eq!(send(&site, adapter, event("a")).await, (503, 1), "{adapter:?}");
            gate.add_permits(1);
            let settled = async { while site.call(adapter, event("a")).await.status() != 200 {} };
            tokio::time::timeout(Duration::from_secs(10), settled).await.unwrap();
            assert_eq!((gate.available_permits(), site.take_seen().len()), (0, 0), "{adapter:?}");
        });
    }
}

#[test]
fn one_id_is_another_event_for_another_tenant_or_queue_and_no_id_is_never_a_duplicate() {
    for adapter in LEVEL_2 {
        block_on(async {
            let inbox = new_inbox().await;
            let tenants = onesign::builder().tenants(|head| {
                std::future::ready(Ok(Some(Tenant::new(head.path().to_lowercase(), [SECRET]))))
            });
            let shared = site_on(&inbox, "tenants", tenants.build().unwrap());
            for (path, runs) in [("/acme", 1), ("/globex", 1), ("/ACME", 0)] {
                let request = post(&signer(ONESIGN).id("e1"), path, ONESIGN_EVENT);
                assert_eq!(send(&shared, adapter, request).await, (200, runs), "{path}");
            }
            for name in ["live", "sandbox"] {
                let site = site_on(&inbox, name, autosignly::endpoint(SECRET).unwrap());
                for runs in [1, 0] {
                    let request = post(&signer(AUTOSIGNLY), "/", AUTOSIGNLY_EVENT);
                    assert_eq!(send(&site, adapter, request).await, (200, runs), "{name}");
                }
            }
            let no_ids = site_on(&inbox, "dropbox", Endpoint::new(DROPBOX, SECRET).unwrap());
            for _ in 0..2 {
                assert_eq!(
                    send(&no_ids, adapter, post(&signer(DROPBOX), "/", "{}")).await,
                    (200, 1)
                );
            }
        });
    }
}

#[test]
#[should_panic = "a queue of another endpoint"]
fn a_queue_of_another_endpoint_is_refused_at_start_up() {
    let queue = block_on(new_inbox()).queue("q", autosignly::endpoint(SECRET).unwrap()).unwrap();
    let _ =
        hookseal_axum::WebhookLayer::new(onesign::endpoint(SECRET).unwrap()).skip_duplicates(queue);
}

#[test]
fn a_stored_event_is_handled_once_and_a_broken_one_is_kept() {
    for adapter in LEVEL_3 {
        block_on(async {
            let (inbox, endpoint) = (new_inbox().await, autosignly::endpoint(SECRET).unwrap());
            let queue = inbox.queue("q", endpoint.clone()).unwrap();
            let site = Site::new(endpoint).queue(queue.clone());
            let nul = AUTOSIGNLY_EVENT.replace("e1", r"e\u0000");
            let broken = AUTOSIGNLY_EVENT.replace("documentId", "document");
            for body in [&nul, &nul, &broken] {
                assert_eq!(
                    site.call(adapter, post(&signer(AUTOSIGNLY), "/", body)).await.status(),
                    200
                );
            }

            let (report, mut handled) = mpsc::unbounded_channel();
            let worker =
                Worker::new().on(queue, move |job: hookseal_inbox::Job<autosignly::Event>| {
                    std::future::ready(report.send(job.into_event().id).map_err(Into::into))
                });
            let count =
                async |state| inbox.list(&Filter::new().state(state), 9).await.unwrap().len();
            let settled =
                async { while (count(State::Done).await, count(State::Dead).await) != (1, 1) {} };
            tokio::time::timeout(Duration::from_secs(10), worker.run(settled)).await.unwrap();
            assert_eq!(
                (handled.try_recv().ok(), handled.try_recv().ok()),
                (Some("e\0".into()), None)
            );
        });
    }
}

#[derive(Clone, Copy)]
enum Fault {
    Fails,
    Hangs,
    ForgetsTheOutcome,
}

struct Faulty(Endpoint, Fault);

impl Fault {
    fn strike<T>(self) -> BoxFuture<'static, Result<T, BoxError>> {
        Box::pin(async move {
            if matches!(self, Self::Hangs) {
                std::future::pending().await
            } else {
                Err("disk full".into())
            }
        })
    }
}

impl Store for Faulty {
    fn endpoint(&self) -> Endpoint {
        self.0.clone()
    }

    fn store<'a>(&'a self, _: &'a Verified) -> BoxFuture<'a, Result<(), BoxError>> {
        self.1.strike()
    }
}

impl Claims for Faulty {
    fn endpoint(&self) -> Endpoint {
        self.0.clone()
    }

    fn claim<'a>(&'a self, _: &'a Delivery) -> BoxFuture<'a, Result<Claim, BoxError>> {
        match self.1 {
            Fault::ForgetsTheOutcome => {
                Box::pin(async { Ok(Claim::Acquired(Box::new(Fault::Hangs))) })
            }
            fault => fault.strike(),
        }
    }
}

impl Lease for Fault {
    fn complete(self: Box<Self>) -> BoxFuture<'static, Result<(), BoxError>> {
        self.strike()
    }

    fn release(self: Box<Self>) -> BoxFuture<'static, Result<(), BoxError>> {
        self.strike()
    }
}

#[test]
fn a_store_that_fails_or_hangs_gives_503_but_a_handlers_2xx_stands() {
    let endpoint =
        Endpoint::builder(ONESIGN).secret(SECRET).backend_timeout(Duration::from_millis(20));
    let endpoint = endpoint.build().unwrap();
    let site = |fault| Site::new(endpoint.clone()).queue(Faulty(endpoint.clone(), fault));
    block_on(async {
        for adapter in LEVEL_2.into_iter().chain(LEVEL_3) {
            assert_eq!(
                send(&site(Fault::Fails), adapter, event("a")).await,
                (503, 0),
                "{adapter:?}"
            );
            assert_eq!(
                send(&site(Fault::Hangs), adapter, event("a")).await,
                (503, 0),
                "{adapter:?}"
            );
        }
        for adapter in LEVEL_2 {
            assert_eq!(send(&site(Fault::ForgetsTheOutcome), adapter, event("a")).await, (200, 1));
        }
    });
}
