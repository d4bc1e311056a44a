//! An action's attempts, laid out in time.

use std::time::{Duration, SystemTime};

use tracing_tool_audit::Effect;
use tracing_tool_audit::verdict::{Action, Call};

use crate::text::{clock, short};

/// The texts are safe to show.
pub(super) struct Timeline {
    pub(super) attempts: Vec<Attempt>,
    /// How many more there are.
    pub(super) left_out: usize,
}

pub(super) struct Attempt {
    pub(super) number: String,
    pub(super) began: String,
    pub(super) took: String,
    /// Where it begins and ends, as parts of the action's whole time.
    pub(super) bar: Option<(f64, f64)>,
    pub(super) effect: Effect,
    pub(super) ending: String,
    /// What sets it apart from the attempt before it.
    pub(super) details: Vec<(&'static str, String)>,
}

impl Timeline {
    pub(super) fn of(action: Action<'_>, most: usize) -> Self {
        let period = action.started_at().zip(action.ended_at());
        let part = |time: SystemTime| {
            let (first, last) = period?;
            let whole = last.duration_since(first).ok()?.max(Duration::from_millis(1));
            Some(time.duration_since(first).ok()?.div_duration_f64(whole).min(1.0))
        };
        let (mut attempts, mut shown) = (Vec::new(), Vec::new());
        let mut busy_until = None;
        for call in action.recorded_calls().take(most) {
            let end = call
                .started_at()
                .and_then(|start| start.checked_add(call.duration().unwrap_or_default()));
            let mut ending = ending(call);
            if call.started_at().is_some_and(|start| Some(start) < busy_until) {
                ending += " (overlaps an earlier call)";
            }
            busy_until = busy_until.max(end);
            let all = details(call);
            attempts.push(Attempt {
                number: call.attempt().map_or("#?".into(), |number| format!("#{number}")),
                began: call.started_at().map(clock).unwrap_or_default(),
                took: call
                    .duration()
                    .map(|took| format!("{} ms", took.as_millis()))
                    .unwrap_or_default(),
                bar: call.started_at().and_then(part).zip(end.and_then(part)),
                effect: call.effect(),
                ending,
                details: all
                    .iter()
                    .filter(|detail| detail.0 == "error" || !shown.contains(*detail))
                    .cloned()
                    .collect(),
            });
            shown = all;
        }
        Self { left_out: action.recorded_calls().len() - attempts.len(), attempts }
    }
}

fn ending(call: Call<'_>) -> String {
    let mut ending = short(call.outcome().unwrap_or("no outcome"), 80);
    if let Some(id) = call.external_id() {
        ending += &format!(": {}", short(id, 120));
    }
    if call.may_be_wrapper() {
        ending += " (may be only a wrapper around the calls inside it)";
    }
    if call.is_open() {
        ending += " (still open)";
    }
    ending
}

fn details(call: Call<'_>) -> Vec<(&'static str, String)> {
    let Some(record) = call.record() else { return Vec::new() };
    let details = [
        ("error", record.error()),
        ("run", record.run_id()),
        ("node", record.node()),
        ("arguments", record.arguments()),
        ("fields", record.fields()),
        ("call id", record.call_id()),
        ("trace", record.trace_id()),
    ];
    details.into_iter().filter_map(|(name, text)| Some((name, short(text?, 400)))).collect()
}
