//! Resolutions in words, and the commands that make them.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::words::Told;
use crate::command::answer::Answer;
use crate::command::text::{clock, list, shell_word, short, visible};
use crate::verdict::{Decision, Report, Resolution, Subject};

/// Who decided what, when and why, for each resolution about the subject. The texts are safe to show.
pub(super) fn lines(report: &Report, subject: Subject<'_>) -> Vec<String> {
    report.resolutions_of(subject).into_iter().map(line).collect()
}

fn line(resolution: &Resolution) -> String {
    let ids = list(resolution.decision().ids(), 10);
    let decision = match resolution.decision() {
        Decision::Happened(_) => format!("found that it made {ids}"),
        Decision::Never => "found that it did nothing".to_owned(),
        Decision::Undone(_) => format!("undid {ids}"),
        Decision::Accept => "accepted it".to_owned(),
        Decision::Reopen => "took back the earlier resolutions".to_owned(),
    };
    format!(
        "{} {decision} at {}: {}",
        short(resolution.by(), 200),
        clock(resolution.at()),
        short(resolution.note(), 2000)
    )
}

pub(super) fn json(report: &Report, subject: Subject<'_>) -> Vec<Value> {
    let entry = |one: &Resolution| {
        let decision = one.decision();
        json!({"at": clock(one.at()), "by": one.by(), "note": one.note(), "decision": decision.as_str(), "ids": decision.ids()})
    };
    report.resolutions_of(subject).into_iter().map(entry).collect()
}

/// What `resolve` prints.
pub(crate) fn resolved(
    out: &mut dyn Write,
    subject: Subject<'_>,
    resolution: &Resolution,
    file: &Path,
) -> io::Result<()> {
    let (title, file) =
        (short(&Told::new(None, subject).title, 300), visible(&file.display().to_string()));
    writeln!(out, "{title}\n  {}\n  kept in {file}", line(resolution))
}

/// How `resolve` is told which finding is meant.
pub(crate) fn flags_naming(subject: Subject<'_>) -> String {
    match subject {
        Subject::Action(action) => match (action.tool(), action.idempotency_key()) {
            (Some(tool), Some(key)) => {
                format!("--tool {} --key {}", shell_word(tool), shell_word(key))
            }
            _ => {
                let first = action.recorded_calls().next().map(|call| call.name());
                format!("--call {}", shell_word(&first.unwrap_or_default()))
            }
        },
        Subject::Id(id) => format!("--id {}", shell_word(id.external_id())),
        Subject::Gap(gap) => format!(
            "--gap {}",
            shell_word(&format!("{}-{}", gap.writer(), gap.sequences().start()))
        ),
        Subject::Damage(damage) => {
            format!("--damage {}", shell_word(&format!("{}:{}", damage.file(), damage.line())))
        }
    }
}

/// The command that resolves a finding. Words in capitals are for the user to fill in.
pub(super) fn command(answer: &Answer, subject: Subject<'_>) -> String {
    let (decision, needs_export) = match subject {
        Subject::Action(action) => {
            let decision = match action.candidates() {
                [only] => format!("--happened {}", shell_word(only)),
                _ if action.at_least() > 1 => "--undone ID".to_owned(),
                [] if action.at_least() == 0 && action.at_most() > 0 => {
                    "(--happened ID | --never)".to_owned()
                }
                _ if action.at_least() < action.at_most() => "--happened ID".to_owned(),
                _ => "--accept".to_owned(),
            };
            (decision, !action.recovered_ids().is_empty())
        }
        other => ("--accept".to_owned(), matches!(other, Subject::Id(_))),
    };
    let (inputs, export) =
        (answer.retyped.inputs.as_str(), if needs_export { &*answer.retyped.export } else { "" });
    let tools = if matches!(subject, Subject::Id(_)) { &*answer.retyped.tools } else { "" };
    let file = if answer.has_place_for_resolutions { "" } else { "--resolutions FILE" };
    let words = [
        "tool-audit resolve",
        inputs,
        file,
        export,
        tools,
        &flags_naming(subject),
        &decision,
        "--by WHO --note WHY",
    ];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
