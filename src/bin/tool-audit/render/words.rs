//! Findings in plain words, for the terminal and the page alike.

use tracing_tool_audit::verdict::{Absence, Action, Concern, IdStatus, ReconciledId, Subject};

use super::advice;
use crate::answer::Answer;
use crate::text::{clock, count, list};

/// A finding, told. The texts hold recorded values as they are.
pub(super) struct Told {
    pub(super) label: &'static str,
    pub(super) title: String,
    pub(super) story: String,
    pub(super) next: &'static str,
}

impl Told {
    /// An action that needs no attention has no concern.
    pub(super) fn new(concern: Option<Concern>, subject: Subject<'_>) -> Self {
        let mut label = concern.map_or("", Concern::as_str);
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
                label = Concern::Gaps.as_str();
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
                label = Concern::Damaged.as_str();
                (format!("{}:{}", damage.file(), damage.line()), damage.why().to_owned())
            }
            other => (String::new(), format!("{other:?}")),
        };
        Self { label, title, story, next: concern.map_or("", advice::next_step) }
    }

    pub(super) fn of_action(action: Action<'_>) -> Self {
        Self::new(
            action.concerns().min().filter(|_| action.needs_attention()),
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
pub(super) fn story(action: Action<'_>) -> String {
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
    action.concerns().filter_map(advice::remark).for_each(|remark| story.extend(["; ", remark]));
    if action.recorded_calls().any(|call| call.may_be_wrapper()) {
        story += "; one call encloses others of its tool, and may be only their wrapper";
    }
    if action.rests_on_spans() {
        story += "; this rests on spans";
    }
    if !action.recovered_ids().is_empty() {
        story += &format!(
            "; the export shows that it made {}, so do not retry it",
            list(action.recovered_ids(), 5)
        );
    }
    match action.absence() {
        Some(Absence::Proven) if action.at_most() == 0 => {
            story += "; the complete export has no row for it, so it is safe to retry"
        }
        Some(Absence::Proven) => story += "; the complete export has no other row for it",
        other => story.extend(
            other
                .and_then(advice::why_unproven)
                .map(|why| format!("; the export cannot settle it, since {why}")),
        ),
    }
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
        IdStatus::Recovered => {
            format!("made by {action}, whose call succeeded without recording this id")
        }
        IdStatus::Failed => {
            let status = id.failure().unwrap_or_default();
            format!(
                "has the key of {action}, and settles nothing because the export says {status:?}"
            )
        }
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

/// The ids that only the export has, that belong to one of our actions and are no finding.
pub(super) fn found_in_export(answer: &Answer) -> impl Iterator<Item = Subject<'_>> {
    let is_listed = |id: &&ReconciledId| {
        matches!(id.status(), IdStatus::Recovered | IdStatus::Failed) && !id.needs_attention()
    };
    answer.ids().filter(is_listed).map(Subject::Id)
}
