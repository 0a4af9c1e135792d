//! Edits the headers of a signed request, for every preset.

#![no_main]

use std::sync::LazyLock;

use arbitrary::Arbitrary;
use hookseal::{Endpoint, Head, Scheme, Signer, providers};
use hookseal_fuzz::{ORIGIN, parties};

type Lines = Vec<(String, Vec<u8>)>;

#[derive(Debug, Arbitrary)]
enum Edit<'a> {
    Splice { at: u8, remove: u8, insert: &'a [u8] },
    Append(&'a [u8]),
    Repeat(u8),
    SecondLine(&'a [u8]),
    Rename(&'a str),
}

impl Edit<'_> {
    fn apply(&self, lines: &mut Lines, line: usize) {
        let (name, value) = &mut lines[line];
        match *self {
            Self::Splice { at, remove, insert } => {
                let start = usize::from(at).min(value.len());
                let end = (start + usize::from(remove)).min(value.len());
                value.splice(start..end, insert.iter().copied());
            }
            Self::Append(bytes) => value.extend(bytes),
            Self::Repeat(times) if value.len() < 256 => *value = value.repeat(times.into()),
            Self::Repeat(_) => {}
            Self::SecondLine(bytes) => {
                let second = (name.clone(), bytes.to_vec());
                lines.push(second);
            }
            Self::Rename(new) => *name = new.to_owned(),
        }
    }
}

struct Case {
    endpoint: Endpoint,
    target: String,
    body: String,
    genuine: Lines,
    forged: Lines,
    /// The genuine signature, without its label.
    tag: Vec<u8>,
}

impl Case {
    fn new(scheme: Scheme) -> Self {
        let ((signer, endpoint), (stranger, _)) = (parties(scheme, 7), parties(scheme, 11));
        let body = signer.sample();
        let sign = |signer: &Signer| signer.post(&format!("{ORIGIN}/hook"), &body).unwrap();
        let [genuine, forged] = [&signer, &stranger].map(|signer| {
            let request = sign(signer);
            let lines = request.headers().iter();
            lines.map(|(name, value)| (name.to_string(), value.as_bytes().to_vec())).collect()
        });
        let request = sign(&signer);
        let signature = request.headers().values().find(|value| value.is_sensitive()).unwrap();
        let words = signature.as_bytes().split(|byte| b"=,; ".contains(byte));
        let tag = words.max_by_key(|word| word.len()).unwrap().to_vec();
        let target = request.uri().path_and_query().unwrap().to_string();
        let case = Self { endpoint, target, body: body.clone(), genuine, forged, tag };
        assert!(case.accepts(&case.genuine, &body), "{}", scheme.name());
        case
    }

    fn accepts(&self, lines: &Lines, body: &str) -> bool {
        self.endpoint.is_valid(Head::new("POST", &self.target, lines), body)
    }
}

static CASES: LazyLock<Vec<Case>> =
    LazyLock::new(|| providers::ALL.iter().copied().map(Case::new).collect());

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u8, Edit<'_>)>)| {
    let case = &CASES[usize::from(input.0) % CASES.len()];
    let [genuine, forged] = [&case.genuine, &case.forged].map(|lines| {
        let mut lines = lines.clone();
        for (line, edit) in &input.1 {
            let line = usize::from(*line) % lines.len();
            edit.apply(&mut lines, line);
        }
        lines
    });
    // The fuzzer sees what is compared, so it can copy the genuine tag into the forged request too.
    for lines in [genuine, forged].iter().filter(|lines| case.accepts(lines, &case.body)) {
        let mut windows = lines.iter().flat_map(|(_, value)| value.windows(case.tag.len()));
        assert!(windows.any(|it| it.eq_ignore_ascii_case(&case.tag)), "accepted without the tag");
        let signs_body = !case.endpoint.scheme().summary().signed.is_empty();
        let altered = format!("{} ", case.body);
        assert!(!(signs_body && case.accepts(lines, &altered)), "accepted another body");
    }
});
