//! The answer for a program. Keys may be added here, and none may change.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tracing_tool_audit::verdict::{Action, ReconciledId};

use super::View;
use super::text::{clock, is_unsafe};
use crate::findings::{Answer, Concern, ID_STATUSES, VERDICTS};

#[derive(Serialize)]
struct Whole<A, I> {
    summary: Value,
    actions: A,
    #[serde(skip_serializing_if = "Option::is_none")]
    ids: Option<I>,
}

#[derive(Serialize)]
struct ActionEntry<'a> {
    tool: Option<&'a str>,
    idempotency_key: Option<&'a str>,
    run_id: Option<&'a str>,
    node: Option<&'a str>,
    calls: u64,
    at_least: u64,
    at_most: u64,
    verdict: &'static str,
    external_ids: Vec<&'a str>,
    warnings: Vec<&'static str>,
    started_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    records: Option<Vec<Box<RawValue>>>,
}

pub(super) fn write(out: &mut dyn Write, answer: &Answer, view: View) -> io::Result<()> {
    let whole = Whole {
        summary: summary(answer),
        actions: Streamed(answer.report.actions().map(|action| action_entry(action, view))),
        ids: answer.joined.as_ref().map(|joined| Streamed(joined.ids().iter().map(id_entry))),
    };
    whole.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, TerminalSafe))?;
    writeln!(out)
}

fn summary(answer: &Answer) -> Value {
    let counts = |names: &[&'static str]| {
        names.iter().map(|&name| (name, answer.count(name))).collect::<Value>()
    };
    let damage = answer
        .reading
        .damage
        .iter()
        .map(|damage| json!({"file": damage.file, "line": damage.line, "why": damage.why}));
    let gaps = answer.gaps.iter().map(|gap| json!({"writer": gap.writer(), "first": gap.sequences().start(), "last": gap.sequences().end()}));
    let mut summary = json!({
        "needs_attention": answer.fails_on(&[]),
        "actions": answer.report.actions().len(),
        "verdicts": counts(&VERDICTS.map(|verdict| verdict.as_str())),
        "warnings": counts(&Concern::WARNINGS.map(Concern::name)),
        "records": answer.report.records(),
        "copies": answer.report.copies(),
        "skipped": answer.reading.skipped,
        "damaged": answer.count("damaged"),
        "damaged_lines": damage.collect::<Value>(),
        "gaps": answer.count("gaps"),
        "gap_ranges": gaps.collect::<Value>(),
        "unmapped_outcomes": answer.report.unmapped_outcomes().collect::<BTreeMap<_, _>>(),
    });
    if answer.joined.is_some() {
        summary["ids"] = counts(&ID_STATUSES.map(|status| status.as_str()));
    }
    summary
}

fn action_entry(action: Action<'_>, view: View) -> ActionEntry<'_> {
    let records = || {
        action
            .recorded_calls()
            .filter_map(|call| RawValue::from_string(call.record()?.to_string()).ok())
    };
    ActionEntry {
        tool: action.tool(),
        idempotency_key: action.idempotency_key(),
        run_id: action.run_id(),
        node: action.node(),
        calls: action.calls(),
        at_least: action.at_least(),
        at_most: action.at_most(),
        verdict: action.verdict().as_str(),
        external_ids: action.external_ids(),
        warnings: action.warnings().map(|warning| warning.as_str()).collect(),
        started_at: action.started_at().map(clock),
        records: (view == View::Timelines).then(|| records().collect()),
    }
}

fn id_entry(id: &ReconciledId) -> Value {
    let differences = id.differences().iter();
    let differences = differences
        .map(|one| json!({"field": one.field, "recorded": one.recorded, "exported": one.exported}));
    json!({
        "external_id": id.external_id(),
        "status": id.status().as_str(),
        "tool": id.tool(),
        "idempotency_key": id.idempotency_key(),
        "differences": differences.collect::<Value>(),
    })
}

/// An array that is never in memory as a whole.
struct Streamed<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// JSON lets through some characters that a terminal obeys.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        // A raw tab can only be white space between the tokens of a record.
        while let Some((at, c)) = text.char_indices().find(|&(_, c)| c != '\t' && is_unsafe(c)) {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(c))?;
            text = &text[at + c.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }

    fn write_raw_fragment<W: Write + ?Sized>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        self.write_string_fragment(out, json)
    }
}
