//! Keeps the table in `docs/providers.md` true to the presets.

use std::fmt::Write as _;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use hookseal::providers;
use hookseal::scheme::{Location, Scheme};

const START: &str = "<!-- presets: start (generated) -->\n";
const END: &str = "<!-- presets: end -->";
const HEADING: &str = "\
| Preset | Signed bytes | Algorithm | Window | Duplicate key | Type | Handshake | Body limit | Feature |
| --- | --- | --- | --- | --- | --- | --- | --- | --- |
";
const MIB: usize = 1 << 20;
const DEFAULT_BODY_LIMIT: usize = 2 * MIB;

#[test]
fn the_table_matches_the_presets() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/providers.md");
    let page = fs::read_to_string(&path).expect("the page is readable").replace("\r\n", "\n");
    let (before, rest) = page.split_once(START).expect("the page has the start marker");
    let (written, after) = rest.split_once(END).expect("the page has the end marker");
    let table = table();
    if written == table {
        return;
    }
    assert!(
        env::var_os("UPDATE_DOCS").is_some_and(|value| value == "1"),
        "the table in docs/providers.md differs from the presets; to rewrite it, run\n\
         UPDATE_DOCS=1 cargo test -p hookseal-tests --test provider_table",
    );
    fs::write(&path, [before, START, &table, END, after].concat()).expect("the page is writable");
}

fn table() -> String {
    let mut table = HEADING.to_owned();
    for scheme in providers::ALL {
        // A bar ends a cell even inside a code span, and Telnyx signs one.
        let cells = cells(scheme).map(|cell| cell.replace('|', r"\|"));
        writeln!(table, "| {} |", cells.join(" | ")).expect("a string can grow");
    }
    table
}

fn cells(scheme: &Scheme) -> [String; 9] {
    let summary = scheme.summary();
    [
        code(scheme.name()),
        if summary.signed.is_empty() { "**nothing**".to_owned() } else { code(&summary.signed) },
        summary.algorithm.to_owned(),
        summary.window.map_or_else(|| "**none**".to_owned(), duration),
        location(summary.id),
        location(summary.event_type),
        summary.handshake.unwrap_or_default().to_owned(),
        body_limit(summary.body_limit),
        summary.feature.map(code).unwrap_or_default(),
    ]
}

fn code(text: &str) -> String {
    format!("`{text}`")
}

fn duration(window: Duration) -> String {
    match window.as_secs() {
        seconds if seconds.is_multiple_of(3600) => format!("{} h", seconds / 3600),
        seconds if seconds.is_multiple_of(60) => format!("{} min", seconds / 60),
        seconds => format!("{seconds} s"),
    }
}

fn location(location: Option<Location>) -> String {
    let Some(Location { place, signed, .. }) = location else { return "none".to_owned() };
    let places: Vec<_> = place
        .split(" or ")
        .map(|place| {
            let (kind, name) = place.split_once(' ').expect("a place is a kind and a name");
            format!("{kind} {}", code(name))
        })
        .collect();
    format!("{}, {}", places.join(" or "), if signed { "signed" } else { "**unsigned**" })
}

fn body_limit(bytes: usize) -> String {
    match bytes {
        DEFAULT_BODY_LIMIT => String::new(),
        _ if bytes.is_multiple_of(MIB) => format!("{} MiB", bytes / MIB),
        _ => format!("{bytes} bytes"),
    }
}
