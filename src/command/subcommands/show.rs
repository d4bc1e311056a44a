use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Status, ask};
use crate::command::args::Question;
use crate::command::input::keys::pseudonym_keys;
use crate::command::render::View;
use crate::command::searchable::for_each_value;
use crate::command::text::{list, shell_word};
use crate::verdict::{Action, Ledger};
use crate::{Pseudonyms, Record};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    None,
    Part,
    Whole,
}

/// What is looked for, in each form that a record may have it in.
struct Wanted<'a> {
    text: &'a str,
    lower_case: String,
    pseudonyms: Vec<String>,
}

pub(super) fn run(text: &str, key_files: &[PathBuf], question: &Question) -> Result<Status> {
    let keys = pseudonym_keys(key_files)?;
    let mut answer = ask::judge(question, Ledger::keeping_records)?;
    answer.coverage.filters.push(format!("show {}", shell_word(text)));
    let (report, text) = (&mut answer.report, text.trim());
    let forms = [text.to_owned(), text.to_lowercase(), text.to_uppercase()];
    let pseudonyms = keys.iter().flat_map(|key| forms.iter().flat_map(|form| key.of_typed(form)));
    let wanted = Wanted { text, lower_case: text.to_lowercase(), pseudonyms: pseudonyms.collect() };
    let mut key_ids = BTreeSet::new();
    let best_in = |action: Action<'_>| {
        let records = action.recorded_calls().filter_map(|call| call.record());
        records
            .map(|record| best_match(&record, &wanted, &mut key_ids))
            .max()
            .unwrap_or(Match::None)
    };
    let matches: Vec<_> = report.actions().map(best_in).collect();
    key_ids.retain(|id| keys.iter().all(|key| key.key_id() != id));
    let unsearched = (!key_ids.is_empty()).then(|| {
        let ids = list(key_ids, 5);
        format!("no --pseudonym-key fits the pseudonyms under {ids}, so those were not searched")
    });
    // `inv-1` must not bring up `inv-10` as well.
    let best = matches.iter().copied().max().unwrap_or(Match::None).max(Match::Part);
    let mut matches = matches.into_iter();
    report.retain(|_| matches.next() == Some(best));
    ensure!(
        report.actions().len() > 0 || question.selection.allow_empty,
        "none of the {} records mentions {text:?}{}",
        report.records(),
        unsearched.map(|note| format!("; {note}")).unwrap_or_default()
    );
    answer.coverage.notes.extend(unsearched);
    ask::conclude(question, answer, View::Timelines)
}

/// Also notes the key of each pseudonym that it meets.
fn best_match(record: &Record, wanted: &Wanted<'_>, key_ids: &mut BTreeSet<String>) -> Match {
    let mut best = Match::None;
    for_each_value(record, |value| {
        key_ids.extend(Pseudonyms::key_id_in(value).map(str::to_owned));
        if value == wanted.text || wanted.pseudonyms.iter().any(|made| value.contains(made)) {
            best = Match::Whole;
        } else if best == Match::None && value.to_lowercase().contains(&wanted.lower_case) {
            best = Match::Part;
        }
    });
    best
}
