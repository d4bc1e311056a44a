//! A record as an OpenTelemetry log record, for every route alike.
//!
//! `examples/collector/journal.yaml` builds the same shape inside a Collector.

use std::borrow::Cow;

use crate::decimal::Decimal;
use crate::json::{self, Scanner};
use crate::record::{FORMAT_VERSION, Slot, ending};
use crate::{Effect, Record};

pub(crate) const EVENT_NAME: &str = "tool_audit.call";
pub(crate) const SCOPE_NAME: &str = env!("CARGO_PKG_NAME");
pub(crate) const SCOPE_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Deeper JSON goes as text: each level is three nested messages, and decoders stop at 100.
const MAX_DEPTH: u32 = 24;

const ATTRIBUTES: [(&str, Slot); 12] = [
    ("gen_ai.tool.name", Slot::Tool),
    ("gen_ai.tool.call.id", Slot::CallId),
    ("gen_ai.tool.call.arguments", Slot::Arguments),
    ("log.record.uid", Slot::RecordId),
    ("tool_audit.run_id", Slot::RunId),
    ("tool_audit.node", Slot::Node),
    ("tool_audit.idempotency_key", Slot::IdempotencyKey),
    ("tool_audit.outcome", Slot::Outcome),
    ("tool_audit.external_id", Slot::ExternalId),
    ("tool_audit.error", Slot::Error),
    ("tool_audit.parent_id", Slot::ParentId),
    ("tool_audit.fields", Slot::Fields),
];

/// OpenTelemetry's `AnyValue`, which each of its libraries has a type of its own for.
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Map(Vec<(Cow<'a, str>, Value<'a>)>),
}

pub(crate) fn is_warning(record: &Record) -> bool {
    record.effect() == Effect::Unknown
}

pub(crate) fn body(record: &Record) -> String {
    let (tool, outcome) = (record.tool().unwrap_or("?"), record.outcome().unwrap_or("?"));
    format!("{tool}: {outcome}").replace(char::is_control, " ")
}

/// One of six words, so that it can label a metric.
pub(crate) fn ending_type(record: &Record) -> Option<&'static str> {
    let known =
        [ending::PANICKED, ending::ERROR, ending::UNREPORTED, ending::INTERRUPTED, "timeout"];
    is_warning(record)
        .then(|| known.into_iter().find(|&word| Some(word) == record.outcome()).unwrap_or("_OTHER"))
}

/// Calls `add` with each attribute. What the record does not know is left out.
pub(crate) fn attributes<'a>(record: &'a Record, mut add: impl FnMut(&'static str, Value<'a>)) {
    add("gen_ai.operation.name", Value::Text("execute_tool".into()));
    for (name, slot) in ATTRIBUTES {
        let Some(text) = record.slots.get(slot) else { continue };
        let structured =
            record.slots.is_json(slot).then(|| structured(&mut Scanner::new(text), MAX_DEPTH));
        add(name, structured.flatten().unwrap_or(Value::Text(text.into())));
    }
    let numbers =
        [("tool_audit.attempt", record.attempt), ("tool_audit.duration_ms", record.duration_ms)];
    for (name, number) in numbers.into_iter().chain([("tool_audit.version", Some(FORMAT_VERSION))])
    {
        if let Some(number) = number {
            add(
                name,
                number
                    .try_into()
                    .map_or_else(|_| Value::Text(number.to_string().into()), Value::Int),
            );
        }
    }
    add("tool_audit.effect", Value::Text(record.effect().as_str().into()));
    if let Some(time) = record.started_at {
        let mut text = String::new();
        time.write(&mut text);
        add("tool_audit.started_at", Value::Text(text.into()));
    }
    if let Some(error_type) = declared_error_type(record).or(ending_type(record).map(Cow::from)) {
        add("error.type", Value::Text(error_type));
    }
}

fn declared_error_type(record: &Record) -> Option<Cow<'_, str>> {
    let fields = record.fields().filter(|fields| fields.contains("error.type"))?;
    let declared = json::member(fields, "error.type")
        .or_else(|| json::member(fields, "gen_ai.tool.error.type"))?;
    Some(Scanner::new(declared).string()?.text())
}

fn structured<'a>(scanner: &mut Scanner<'a>, depth_left: u32) -> Option<Value<'a>> {
    Some(match scanner.peek()? {
        b'{' | b'[' if depth_left == 0 => Value::Text(scanner.value()?.into()),
        b'{' => {
            let mut members = Vec::new();
            scanner.object(|scanner, key| {
                structured(scanner, depth_left - 1).map(|value| members.push((key.text(), value)))
            })?;
            Value::Map(members)
        }
        b'[' => {
            let mut items = Vec::new();
            scanner.array(|scanner| {
                structured(scanner, depth_left - 1).map(|item| items.push(item))
            })?;
            Value::List(items)
        }
        b'"' => Value::Text(scanner.string()?.text()),
        _ => match scanner.value()? {
            "null" => Value::Null,
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            digits => number(digits),
        },
    })
}

/// A number that neither type holds exactly goes as text, so that no digit of an id is lost.
fn number(digits: &str) -> Value<'_> {
    let is_exact = |double: &f64| {
        double.is_finite() && Decimal::parse(&format!("{double:e}")) == Decimal::parse(digits)
    };
    let double = || digits.parse().ok().filter(is_exact).map(Value::Double);
    digits.parse().ok().map(Value::Int).or_else(double).unwrap_or(Value::Text(digits.into()))
}
