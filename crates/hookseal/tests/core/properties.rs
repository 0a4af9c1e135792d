//! For every preset: a random delivery is accepted, and refused after any change to a signed part.

use fastrand::Rng;
use hookseal::{Endpoint, Head, Scheme, Signer, providers};

use crate::{NOW, builder, time};

#[derive(Clone)]
struct Sent {
    method: &'static str,
    target: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

impl Sent {
    fn passes(&self, endpoint: &Endpoint) -> bool {
        endpoint.is_valid(Head::new(self.method, &self.target, &self.headers), &self.body)
    }

    fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut copy = self.clone();
        change(&mut copy);
        copy
    }
}

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(1..24)).map(|_| rng.alphanumeric()).collect()
}

fn random_keys(scheme: Scheme, rng: &mut Rng) -> (Signer, Endpoint) {
    let secret = Signer::secret_from(&scheme, &std::array::from_fn(|_| rng.u8(..)));
    let signer = Signer::new(scheme, &secret).unwrap().at(time(NOW + rng.i64(-3..=3)));
    let key = signer.public_key().unwrap_or(secret);
    (signer, builder(scheme).secret(key).public_base_url("https://example.com").build().unwrap())
}

fn random_delivery(signer: &Signer, scheme: Scheme, rng: &mut Rng) -> Sent {
    let summary = scheme.summary();
    let body = if summary.window.is_some() && !summary.signed.contains("{time}") {
        signer.sample().into_bytes()
    } else if summary.signed.contains("form") && rng.bool() {
        format!("A{}={}&B{}={}", word(rng), word(rng), word(rng), word(rng)).into_bytes()
    } else {
        [b'{'].into_iter().chain((0..rng.usize(..300)).map(|_| rng.u8(..))).collect()
    };
    let url = format!("https://example.com/{}?q={}", word(rng), word(rng));
    let (parts, body) = signer.clone().id(word(rng)).post(&url, body).unwrap().into_parts();
    let headers =
        parts.headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().to_vec()));
    let target = parts.uri.path_and_query().unwrap().to_string();
    Sent { method: "POST", target, headers: headers.collect(), body }
}

/// Changes to each part that the scheme says it signs, and to the signature itself.
fn tamperings(sent: &Sent, scheme: Scheme, rng: &mut Rng) -> Vec<(String, Sent)> {
    let signed = scheme.summary().signed;
    let mut all = Vec::new();
    if !signed.is_empty() {
        let (at, bit) = (rng.usize(..sent.body.len()), 1 << rng.u8(..8));
        all.push(("a flipped body bit".into(), sent.changed(|it| it.body[at] ^= bit)));
        all.push(("a longer body".into(), sent.changed(|it| it.body.push(b'\n'))));
        all.push(("a shorter body".into(), sent.changed(|it| it.body.truncate(at))));
    }
    if signed.contains("{url}") {
        all.push(("another path".into(), sent.changed(|it| it.target.insert(1, 'x'))));
        all.push(("another query".into(), sent.changed(|it| it.target.push_str("&x"))));
    }
    if signed.contains("{method}") {
        all.push(("another method".into(), sent.changed(|it| it.method = "PUT")));
    }
    let unsigned_id =
        scheme.summary().id.filter(|id| !id.signed).map(|id| id.place).unwrap_or_default();
    for (index, (name, value)) in sent.headers.iter().enumerate() {
        if name == "content-type" || unsigned_id.contains(name) {
            continue;
        }
        all.push((format!("no {name}"), sent.changed(|it| drop(it.headers.remove(index)))));
        // A time's last digit keeps it inside the window, so only the signature can notice.
        let last_digit = value.iter().rposition(u8::is_ascii_digit);
        for at in last_digit.into_iter().chain([rng.usize(..value.len())]) {
            let other = if value[at].is_ascii_digit() { value[at] ^ 1 } else { b'7' };
            all.push((
                format!("byte {at} of {name}"),
                sent.changed(|it| it.headers[index].1[at] = other),
            ));
        }
    }
    all
}

#[test]
fn every_preset_accepts_what_is_signed_and_nothing_else() {
    for &scheme in providers::ALL {
        let rounds = if scheme.summary().feature.is_some() { 4 } else { 40 };
        for seed in 0..rounds {
            let rng = &mut Rng::with_seed(seed);
            let at = format!("{} with seed {seed}", scheme.name());
            let (signer, endpoint) = random_keys(scheme, rng);
            let sent = random_delivery(&signer, scheme, rng);
            assert!(sent.passes(&endpoint), "{at}");
            assert!(!sent.passes(&random_keys(scheme, rng).1), "{at}: another key");
            for (change, tampered) in tamperings(&sent, scheme, rng) {
                assert!(!tampered.passes(&endpoint), "{at}: accepted {change}");
            }
        }
    }
}

#[test]
fn every_preset_reads_back_the_id_and_type_of_a_sample() {
    for &scheme in providers::ALL {
        let (signer, endpoint) = random_keys(scheme, &mut Rng::with_seed(1));
        let signer = signer.id("the id").event_type("the type");
        let request = signer.post("https://example.com/hook", signer.sample()).unwrap();
        let hook = endpoint.accept(&request, request.body().clone()).unwrap();
        let summary = scheme.summary();
        assert_eq!(hook.id(), summary.id.map(|_| "the id"), "{}", scheme.name());
        assert_eq!(hook.event_type(), summary.event_type.map(|_| "the type"), "{}", scheme.name());
        assert_eq!(hook.signed_at().is_some(), summary.window.is_some(), "{}", scheme.name());
    }
}
