//! Findings in plain words, for the terminal and the page alike.

use tracing_tool_audit::verdict::{Action, IdStatus, ReconciledId};

use super::{Concern, Subject, concerns};
use crate::render::{clock, list};

/// A finding, told. The texts hold recorded values as they are.
pub(crate) struct Told {
    pub(crate) label: &'static str,
    pub(crate) title: String,
    pub(crate) story: String,
    pub(crate) next: &'static str,
}

impl Told {
    /// An action that needs no attention has no concern.
    pub(crate) fn new(concern: Option<Concern>, subject: Subject<'_>) -> Self {
        let mut label = concern.map_or("", Concern::name);
        let (title, story) = match subject {
            Subject::Action(action) => {
                label = if label.is_empty() { action.verdict().as_str() } else { label };
                (title(action), story(action))
            }
            Subject::Id(id) => {
                label = id.status().as_str();
                (id.external_id().to_owned(), story_of_id(id))
            }
            Subject::Gap(gap) => {
                let ids = match gap.sequences().into_inner() {
                    (first, last) if first == last => format!("{}-{first}", gap.writer()),
                    (first, last) => format!("{}-{first} to {last}", gap.writer()),
                };
                let when = gap.between().map(|time| {
                    format!(", between {} and {}", clock(*time.start()), clock(*time.end()))
                });
                (
                    ids,
                    format!(
                        "{} began and left no record{}",
                        count(gap.calls(), "call"),
                        when.unwrap_or_default()
                    ),
                )
            }
            Subject::Damage(damage) => {
                (format!("{}:{}", damage.file, damage.line), damage.why.clone())
            }
        };
        Self { label, title, story, next: concern.map_or("", Concern::what_to_check) }
    }

    pub(crate) fn of_action(action: Action<'_>) -> Self {
        Self::new(
            concerns(action).min().filter(|_| action.needs_attention()),
            Subject::Action(action),
        )
    }
}

fn title(action: Action<'_>) -> String {
    let tool = action.tool().unwrap_or("(no tool name)");
    match (action.idempotency_key(), action.run_id(), action.node()) {
        (Some(key), ..) => format!("{tool}  {key}"),
        (None, Some(run), Some(node)) => format!("{tool}  run {run}, node {node}"),
        (None, Some(run), None) => format!("{tool}  run {run}"),
        (None, None, _) => {
            format!("{tool}  {}", action.started_at().map_or("no key or run".into(), clock))
        }
    }
}

/// "ran twice, acted once: inv-5521".
pub(crate) fn story(action: Action<'_>) -> String {
    let acted = match (action.at_least(), action.at_most()) {
        _ if action.recorded_calls().all(|call| call.is_read_only()) => "read only".to_owned(),
        (0, 0) => "did nothing".to_owned(),
        (0, 1) => "may have acted".to_owned(),
        (0, most) => format!("may have acted up to {}", times(most)),
        (least, most) if least == most => format!("acted {}", times(least)),
        (least, most) => format!("acted {} and perhaps {}", times(least), times(most)),
    };
    let mut story = format!("ran {}, {acted}", times(action.calls()));
    let ids = action.external_ids();
    if !ids.is_empty() {
        story += &format!(": {}", list(ids, 5));
    } else if let Some(outcome) =
        action.recorded_calls().next_back().and_then(|call| call.outcome())
    {
        story += &format!(" (last outcome: {outcome})");
    }
    concerns(action).filter_map(Concern::remark).for_each(|remark| story.extend(["; ", remark]));
    story
}

fn story_of_id(id: &ReconciledId) -> String {
    let action =
        [id.tool(), id.idempotency_key()].into_iter().flatten().collect::<Vec<_>>().join(" ");
    let mut story = match id.status() {
        IdStatus::OnlyInExport if action.is_empty() => {
            "in the export, and no record accounts for it".to_owned()
        }
        IdStatus::OnlyInExport => {
            format!("in the export under the key {action}, which no record has")
        }
        IdStatus::OnlyInRecords => format!("recorded by {action}, and not in the export"),
        IdStatus::Recovered => format!("made by {action}, and named in no record"),
        _ => format!("recorded by {action}"),
    };
    for difference in id.differences() {
        let exported = if difference.exported.is_empty() {
            "empty".into()
        } else {
            list(&difference.exported, 5)
        };
        story += &format!(
            "; {} is {} in the record and {exported} in the export",
            difference.field, difference.recorded
        );
    }
    story
}

fn times(count: u64) -> String {
    match count {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => format!("{count} times"),
    }
}

/// "1 call", "2 calls".
pub(crate) fn count(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
