//! Callers that retry, restart and lose answers, against systems whose true count is known.

use std::time::{Duration, UNIX_EPOCH};

use fastrand::Rng;
use serde_json::json;
use tracing_tool_audit::Record;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Guard {
    Works,
    Races,
    ReplaysSilently,
    Absent,
}

pub(crate) const GUARDS: [Guard; 4] =
    [Guard::Works, Guard::Races, Guard::ReplaysSilently, Guard::Absent];

/// Plays the action `name`, and gives its records and how many times it really happened.
pub(crate) fn play(rng: &mut Rng, name: u64, guard: Guard, keyed: bool) -> (Vec<Record>, u64) {
    let (mut records, mut created) = (Vec::new(), 0);
    let says_ids = rng.u8(..5) > 0;
    let mut sequence = 0;
    // A lost record can be told only by a later attempt's number, which a restart can mask.
    let restarts = rng.u64(..4) / 2 + rng.u64(..8) / 7;
    for _ in 0..=restarts {
        let attempts = rng.u64(1..5);
        for attempt in 1..=attempts {
            let caught = keyed
                && created > 0
                && match guard {
                    Guard::Works | Guard::ReplaysSilently => true,
                    Guard::Races => rng.bool(),
                    Guard::Absent => false,
                };
            let (mut outcome, mut id) = match rng.u8(..6) {
                0 => ("rate limited", None),
                1 => ("timeout", None),
                _ if caught && guard == Guard::ReplaysSilently => ("created", Some(1)),
                _ if caught => ("already sent", Some(rng.u64(1..=created))),
                _ => {
                    created += 1;
                    ("created", Some(created))
                }
            };
            if rng.u8(..3) == 0 {
                outcome = ["timeout", "interrupted", "error"][rng.usize(..3)];
                id = id.filter(|_| rng.u8(..4) == 0);
            }
            sequence += 1;
            if restarts == 0 && attempt < attempts && rng.u8(..5) == 0 {
                continue;
            }
            let record = Record::builder()
                .tool(format!("{guard:?}"))
                .run_id(format!("run-{name}"))
                .idempotency_key(if keyed { format!("key-{name}") } else { String::new() })
                .arguments(&json!({"order": name}))
                .attempt(attempt)
                .outcome(outcome)
                .external_id(
                    id.filter(|_| says_ids).map(|id| format!("{name}/{id}")).unwrap_or_default(),
                )
                .started_at(UNIX_EPOCH + Duration::from_secs(1_798_000_000 + name + sequence))
                .duration(Duration::from_millis(rng.u64(..900)))
                .record_id(format!("{name:016x}-{sequence}"));
            records.push(record.build());
        }
    }
    (records, created)
}
