//! Signs any text as the signing time, in each format, and checks the verdict independently.

#![no_main]

use std::sync::LazyLock;

use hookseal::scheme::{Field, Part, Recipe, Signature, SignedTime};
use hookseal::{Endpoint, Scheme};
use hookseal_fuzz::{NOW, SECRET, endpoint, hex_hmac};

static ENDPOINTS: LazyLock<[Endpoint; 3]> = LazyLock::new(|| {
    let recipe = Recipe::hmac_sha256(&[Part::Time, Part::Text("."), Part::Body]);
    let scheme =
        Scheme::new("fuzz", Signature::hex("signature"), recipe).event_time(Field::Header("time"));
    let time = SignedTime::header("time");
    [time, time.millis(), time.rfc3339()]
        .map(|it| endpoint(scheme.signed_time(it), SECRET).unwrap())
});

fn is_recent(millis: i64) -> bool {
    millis.abs_diff(NOW.as_millisecond()) <= 300_000
}

fn check(text: &[u8]) {
    let trimmed = text.trim_ascii();
    let tag = hex_hmac(SECRET.as_bytes(), &[trimmed, b".{}"].concat());
    let headers = [("time", text), ("signature", tag.as_bytes())];
    let [seconds, millis, rfc3339] = ENDPOINTS.each_ref().map(|endpoint| {
        endpoint.verify(&headers, "{}").ok().map(|it| it.signed_at().unwrap().as_millisecond())
    });

    let text = String::from_utf8_lossy(trimmed);
    let number = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
    assert_eq!(seconds, number.and_then(|it| it.checked_mul(1000)).filter(|it| is_recent(*it)));
    assert_eq!(millis, number.filter(|it| is_recent(*it)));
    assert!(rfc3339.is_none_or(is_recent));

    let event_time = ENDPOINTS[0].restore(&headers, "{}", None).event_time();
    // The two libraries differ on leap seconds, and ours also reads some of ISO 8601.
    if let (Ok(expected), Some(read)) = (chrono::DateTime::parse_from_rfc3339(&text), event_time)
        && !text.contains(":60")
    {
        let nanos = i128::from(expected.timestamp()) * 1_000_000_000
            + i128::from(expected.timestamp_subsec_nanos());
        assert_eq!(read.as_nanosecond(), nanos);
        assert_eq!(rfc3339, Some(expected.timestamp_millis()).filter(|it| is_recent(*it)));
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, &[u8])| {
    let (at, remove, text) = input;
    check(text);
    // Edits of the present time reach the window's edges, which random text never would.
    for now in [NOW.as_second().to_string(), NOW.as_millisecond().to_string(), NOW.to_string()] {
        let start = usize::from(at).min(now.len());
        let end = (start + usize::from(remove)).min(now.len());
        check(&[&now.as_bytes()[..start], text, &now.as_bytes()[end..]].concat());
    }
});
