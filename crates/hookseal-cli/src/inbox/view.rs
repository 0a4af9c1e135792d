//! Prints what an inbox holds, as tables or as JSON.

use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use hookseal_inbox::{Details, QueueStats, Record, State};
use serde_json::{Value, json};

use crate::output;

pub(super) fn stats(stats: &[QueueStats], json: bool) -> Result<()> {
    let age = |queue: &QueueStats| queue.oldest_waiting.map(|age| age.as_secs());
    if json {
        return output::json(&Vec::from_iter(stats.iter().map(|queue| {
            let mut object = json!({"queue": queue.queue, "oldest_waiting_seconds": age(queue)});
            for &state in State::ALL {
                object[state.name()] = queue.count(state).into();
            }
            object
        })));
    }
    let states = State::ALL.iter().map(|state| state.name());
    let titles = ["queue"].into_iter().chain(states).chain(["oldest waiting"]);
    let rows = stats.iter().map(|queue| {
        let counts = State::ALL.iter().map(|&state| queue.count(state).to_string());
        let age =
            age(queue).map(|it| humantime::format_duration(Duration::from_secs(it)).to_string());
        Vec::from_iter([queue.queue.clone()].into_iter().chain(counts).chain([cell(&age)]))
    });
    output::table([titles.map(str::to_uppercase).collect()].into_iter().chain(rows));
    Ok(())
}

pub(super) fn list(records: &[Record], json: bool) -> Result<()> {
    if json {
        return output::json(&Vec::from_iter(records.iter().map(object)));
    }
    let titles =
        ["RECORD", "QUEUE", "STATE", "ATTEMPTS", "RECEIVED", "TYPE", "EVENT ID", "LAST ERROR"];
    let rows = records.iter().map(|it| {
        [
            it.id.to_string(),
            it.queue.clone(),
            it.state.to_string(),
            it.attempts.to_string(),
            format!("{:.0}", it.received_at),
            cell(&it.event_type),
            cell(&it.event_id),
            cell(&it.last_error),
        ]
    });
    output::table([titles.map(String::from)].into_iter().chain(rows));
    Ok(())
}

pub(super) fn show(details: &Details, json: bool) -> Result<()> {
    let Details { record, headers, body, .. } = details;
    if json {
        let mut object = object(record);
        object["headers"] = json!(headers);
        object["body"] = json!(body.as_ref().and_then(|it| str::from_utf8(it).ok()));
        object["body_base64"] = json!(body.as_ref().map(|it| BASE64_STANDARD.encode(it)));
        return output::json(&object);
    }
    let due = match record.state {
        State::Waiting => "next attempt",
        State::Running | State::Claimed => "lease ends",
        _ => "since",
    };
    let facts = [
        ("record", Some(record.id.to_string())),
        ("queue", Some(record.queue.clone())),
        ("state", Some(record.state.to_string())),
        (due, Some(format!("{:.0}", record.due_at))),
        ("attempts", Some(record.attempts.to_string())),
        ("received", Some(format!("{:.0}", record.received_at))),
        ("event id", record.event_id.clone()),
        ("event type", record.event_type.clone()),
        ("tenant", record.tenant.clone()),
        ("last error", record.last_error.clone()),
    ];
    let headers = headers.iter().map(|(name, value)| ("header", Some(format!("{name}: {value}"))));
    let size = record.body_len.map_or("not stored".to_owned(), |len| format!("{len} bytes"));
    let rows = facts.into_iter().chain(headers).chain([("body", Some(size))]);
    output::table(rows.filter_map(|(name, value)| Some([name.to_owned(), value?])));
    output::body(&String::from_utf8_lossy(body.as_deref().unwrap_or_default()));
    Ok(())
}

fn cell(text: &Option<String>) -> String {
    output::shorten(text.as_deref().unwrap_or("-"), 60)
}

fn object(record: &Record) -> Value {
    json!({
        "id": record.id,
        "queue": record.queue,
        "state": record.state.name(),
        "attempts": record.attempts,
        "received_at": record.received_at.to_string(),
        "due_at": record.due_at.to_string(),
        "event_id": record.event_id,
        "event_type": record.event_type,
        "tenant": record.tenant,
        "last_error": record.last_error,
        "body_bytes": record.body_len,
    })
}
