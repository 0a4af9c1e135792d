//! Senders that repeat themselves, keep no order, and stop retrying an event once it has had a 200.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpStream},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread::{self, Scope},
    time::{Duration, Instant},
};

use hookseal::{Signer, providers};

use crate::receiver::{Replica, SECRET};

const THREADS: usize = 24;

pub struct Senders {
    /// The event of each delivery.
    plan: Vec<usize>,
    next: AtomicUsize,
    acknowledged: Vec<AtomicBool>,
    deadline: Instant,
}

impl Senders {
    /// Each event goes out three times at once. Only one in four comes again at another time, since
    /// that repeat would make up for the loss of the first three, and so hide it.
    pub fn new(events: usize) -> Self {
        let bursts = (0..events).map(|event| vec![event; 3]);
        let mut plan =
            Vec::from_iter(bursts.chain((0..events).step_by(4).map(|event| vec![event])));
        fastrand::shuffle(&mut plan);
        Self {
            plan: plan.concat(),
            next: 0.into(),
            acknowledged: (0..events).map(|_| false.into()).collect(),
            deadline: Instant::now() + Duration::from_secs(240),
        }
    }

    pub fn start<'s>(&'s self, scope: &'s Scope<'s, '_>, replicas: &'s [Replica]) {
        for _ in 0..THREADS {
            scope.spawn(|| {
                while let Some(&event) = self.plan.get(self.next.fetch_add(1, SeqCst)) {
                    self.deliver(event, replicas);
                }
            });
        }
    }

    /// Returns once this fraction of the deliveries has begun.
    pub fn wait_for(&self, parts: usize, of: usize) {
        while self.next.load(SeqCst) < self.plan.len() * parts / of {
            thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn all_acknowledged(&self) -> bool {
        self.acknowledged.iter().all(|acknowledged| acknowledged.load(SeqCst))
    }

    fn deliver(&self, event: usize, replicas: &[Replica]) {
        while Instant::now() < self.deadline {
            let address = replicas[fastrand::usize(..replicas.len())].address();
            if address.is_some_and(|address| post(address, event).unwrap_or(false)) {
                self.acknowledged[event].store(true, SeqCst);
            }
            if self.acknowledged[event].load(SeqCst) {
                return;
            }
            thread::sleep(Duration::from_millis(20));
        }
    }
}

/// Whether the answer was 200.
fn post(address: SocketAddr, event: usize) -> io::Result<bool> {
    const BODY: &str = r#"{"type":"envelope.completed"}"#;
    let signer = Signer::new(providers::ONESIGN, SECRET).unwrap().id(event.to_string());
    let mut request = format!("POST / HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n");
    for (name, value) in signer.post("/", BODY).unwrap().headers() {
        request += &format!("{name}: {}\r\n", value.to_str().unwrap());
    }
    request += &format!("content-length: {}\r\n\r\n{BODY}", BODY.len());

    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    stream.write_all(request.as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    Ok(response.starts_with("HTTP/1.1 200"))
}
