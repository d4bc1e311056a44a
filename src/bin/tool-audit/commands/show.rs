use anyhow::{Result, ensure};
use tracing_tool_audit::Record;
use tracing_tool_audit::verdict::{Action, Ledger};

use super::{Status, ask};
use crate::args::Question;
use crate::input::leaves;
use crate::render::View;
use crate::text::shell_word;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    None,
    Part,
    Whole,
}

pub(super) fn run(text: &str, question: &Question) -> Result<Status> {
    let mut answer = ask::judge(question, Ledger::keeping_records)?;
    answer.coverage.filters.push(format!("show {}", shell_word(text)));
    let report = &mut answer.report;
    let (text, lower_case) = (text.trim(), text.trim().to_lowercase());
    let best_in = |action: Action<'_>| {
        let records = action.recorded_calls().filter_map(|call| call.record());
        records.map(|record| best_match(&record, text, &lower_case)).max().unwrap_or(Match::None)
    };
    let matches: Vec<_> = report.actions().map(best_in).collect();
    // `inv-1` must not bring up `inv-10` as well.
    let best = matches.iter().copied().max().unwrap_or(Match::None).max(Match::Part);
    let mut matches = matches.into_iter();
    report.retain(|_| matches.next() == Some(best));
    ensure!(
        report.actions().len() > 0 || question.selection.allow_empty,
        "none of the {} records mentions {text:?}",
        report.records()
    );
    ask::conclude(question, answer, View::Timelines)
}

fn best_match(record: &Record, text: &str, lower_case: &str) -> Match {
    let mut best = Match::None;
    let mut consider = |value: &str| {
        if value == text {
            best = Match::Whole;
        } else if best == Match::None && value.to_lowercase().contains(lower_case) {
            best = Match::Part;
        }
    };
    let names = [
        record.run_id(),
        record.node(),
        record.tool(),
        record.idempotency_key(),
        record.external_id(),
    ];
    let ids = [
        record.record_id(),
        record.parent_id(),
        record.call_id(),
        record.trace_id(),
        record.span_id(),
    ];
    names
        .into_iter()
        .chain(ids)
        .chain([record.outcome(), record.error()])
        .flatten()
        .for_each(&mut consider);
    for json in [record.arguments(), record.fields()].into_iter().flatten() {
        if leaves(json, &mut |_, leaf| consider(&leaf.text)).is_err() {
            consider(json);
        }
    }
    best
}
