//! Seeded random values. A failure names its seed.

use fastrand::Rng;
use serde_json::{Map, Value, json};
use tracing::field::{debug, display};
use tracing_tool_audit::{MemorySink, Record, layer, tool_call};

use crate::support::*;

const FIELDS: [&str; 13] = [
    "tool",
    "run_id",
    "node",
    "arguments",
    "arguments.x",
    "idempotency_key",
    "attempt",
    "outcome",
    "external_id",
    "error",
    "call_id",
    "read_only",
    "other",
];

fn text(rng: &mut Rng) -> String {
    const PIECES: [&str; 22] = [
        "\"", "\\", "\n", "\0", "\u{2028}", "é", "🦀", "{", "}", "[", "]", ":", ",", "=", " ",
        "Some(", ")", "None", "\\u", "token", "$cut", "1e9",
    ];
    let length = [0, 1, 3, 10, 40, 3000][rng.usize(..6)];
    (0..length)
        .map(|_| if rng.bool() { PIECES[rng.usize(..22)].to_owned() } else { rng.char(..).into() })
        .collect()
}

fn value(rng: &mut Rng, depth: u32, leaf: &mut impl FnMut(&mut Rng) -> Value) -> Value {
    match rng.u8(..if depth == 0 { 2 } else { 4 }) {
        0 => json!(rng.i64(..)),
        1 => leaf(rng),
        2 => (0..rng.usize(..5)).map(|_| value(rng, depth - 1, leaf)).collect(),
        _ => {
            let members =
                (0..rng.usize(..5)).map(|_| (rng.alphabetic().into(), value(rng, depth - 1, leaf)));
            Value::Object(members.collect::<Map<_, _>>())
        }
    }
}

#[test]
fn any_values_give_one_valid_line_within_the_limit_that_reads_back_equal() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let (limit, memory) = (rng.usize(2048..20_000), MemorySink::new());
        let line = lines_of(layer().with_max_line_bytes(limit).with_sink(memory.clone()), || {
            let span = tool_call!(other = 0, arguments.x = tracing::field::Empty);
            for _ in 0..rng.usize(..25) {
                let field = FIELDS[rng.usize(..FIELDS.len())];
                match rng.u8(..7) {
                    0 => span.record(field, text(rng)),
                    1 => span.record(field, debug(Some(text(rng)))),
                    2 => span.record(field, display(value(rng, 3, &mut |rng| text(rng).into()))),
                    3 => span.record(field, f64::from_bits(rng.u64(..))),
                    4 => span.record(field, rng.i128(..)),
                    5 => span.record(field, text(rng).as_bytes()),
                    _ => span.record(field, rng.bool()),
                };
            }
        });
        assert!(line.len() < limit, "seed {seed}: {} bytes for {limit}", line.len());
        assert_eq!(line.find('\n'), Some(line.len() - 1), "seed {seed}");
        assert!(
            serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok(),
            "seed {seed}: {line}"
        );
        assert_eq!(line.parse::<Record>(), Ok(only(memory.records())), "seed {seed}");
    }
}

#[test]
fn arguments_with_no_secret_arrive_as_they_were_sent() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let sent = value(rng, 4, &mut |rng| text(rng).replace([':', '=', 't'], "").into());
        let layer = layer().with_max_line_bytes(usize::MAX);
        let record = only(records_of(layer, || drop(tool_call!(arguments = format!("{sent:#}")))));
        assert_eq!(record["arguments"], sent, "seed {seed}");
    }
}

#[test]
fn no_redacted_value_survives_and_the_rest_does() {
    const NAMES: [&str; 5] = ["password", "API_KEY", "accessToken", "authorization", "card-number"];
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        // Keys are sorted, so one neighbour comes before the secret and one after it.
        let mut secret = |rng: &mut Rng| {
            let hidden = value(rng, 1, &mut |rng| format!("hunter2{}hunter2", text(rng)).into());
            json!({"0": "neighbour", NAMES[rng.usize(..5)]: hidden, "~": "neighbour"})
        };
        let sent = value(rng, 3, &mut secret);
        let as_text = sent.to_string();
        let (form, cut_at) = (rng.u8(..6), rng.usize(..=as_text.len()));
        let begun = &as_text[..as_text.floor_char_boundary(cut_at)];
        let line = |limit| {
            lines_of(layer().with_max_line_bytes(limit), || {
                match form {
                    0 => tool_call!(arguments = %sent),
                    1 => tool_call!(arguments = ?sent),
                    2 => tool_call!(arguments = %json!({"body": as_text})),
                    3 => tool_call!(request = format!("{sent:#?}")),
                    4 => tool_call!(error = ?(1, &as_text)),
                    _ => tool_call!(arguments = begun),
                };
            })
        };
        let (whole, cut) = (line(usize::MAX), line(rng.usize(2048..20_000)));
        assert!(!whole.contains("hunter2"), "seed {seed}: {whole}");
        assert!(cut.parse::<Record>().is_ok() && !cut.contains("hunter2"), "seed {seed}: {cut}");
        let neighbours = |text: &str| text.matches("neighbour").count();
        let given = if form == 5 { begun } else { &as_text };
        assert_eq!(neighbours(&whole), neighbours(given), "seed {seed}: {whole}");
    }
}
