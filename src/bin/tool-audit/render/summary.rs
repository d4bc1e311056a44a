//! The totals at the top of the terminal report and of the page.

use super::text::{clock, short};
use crate::findings::{Answer, Concern, ID_STATUSES, VERDICTS, count};

/// How many there are of one verdict, warning or status.
pub(super) struct Total {
    pub(super) name: &'static str,
    pub(super) count: u64,
}

pub(super) fn headline(answer: &Answer) -> String {
    let actions = answer.report.actions();
    let calls = actions.clone().map(|action| action.calls()).fold(0, u64::saturating_add);
    let began = actions.clone().find_map(|action| action.started_at());
    let period = began.zip(actions.clone().filter_map(|action| action.ended_at()).max());
    let period = period.map(|(first, last)| format!(", {} to {}", clock(first), clock(last)));
    format!(
        "{} in {}{}",
        count(actions.len() as u64, "action"),
        count(calls, "call"),
        period.unwrap_or_default()
    )
}

/// Rows of totals, each with its heading. Empty rows are left out.
pub(super) fn totals(answer: &Answer) -> Vec<(&'static str, Vec<Total>)> {
    let of = |names: &[&'static str]| {
        names.iter().map(|&name| Total { name, count: answer.count(name) }).collect::<Vec<_>>()
    };
    let any_of =
        |names: &[&'static str]| of(names).into_iter().filter(|total| total.count > 0).collect();
    let mut rows = vec![
        ("verdicts", of(&VERDICTS.map(|verdict| verdict.as_str()))),
        ("warnings", any_of(&Concern::WARNINGS.map(Concern::name))),
        (
            "ids",
            if answer.joined.is_some() {
                of(&ID_STATUSES.map(|status| status.as_str()))
            } else {
                Vec::new()
            },
        ),
    ];
    let read = [
        (if answer.report.records() == 1 { "record" } else { "records" }, answer.report.records()),
        ("copies", answer.report.copies()),
        ("other lines", answer.reading.skipped),
        ("damaged", answer.count("damaged")),
        ("gaps", answer.count("gaps")),
    ];
    rows.push((
        "read",
        read.into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(name, count)| Total { name, count })
            .collect(),
    ));
    rows.retain(|(_, totals)| !totals.is_empty());
    rows
}

/// For each of the commonest outcomes that no vocabulary has, its count and the flag that maps it.
pub(super) fn unmapped_outcomes(answer: &Answer, most: usize) -> Vec<(u64, String)> {
    let mut outcomes: Vec<_> = answer.report.unmapped_outcomes().collect();
    outcomes.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let flag =
        |outcome| format!("--outcome '{}=EFFECT'", short(outcome, 200).replace('\'', r"'\''"));
    outcomes.into_iter().take(most).map(|(outcome, count)| (count, flag(outcome))).collect()
}
