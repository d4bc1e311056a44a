//! What `verify` found, for a person.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::command::text::{clock, count, duration_text, visible};
use crate::journal::seal::{Doubt, Fault, Harm, Verification};

pub(crate) fn verification(
    out: &mut dyn Write,
    found: &Verification,
    retention: Option<Duration>,
    notes: &[String],
) -> io::Result<()> {
    let verdict = match (found.faults.len(), found.doubts.len()) {
        (0, 0) => "intact",
        (0, _) => "cannot tell",
        _ => "NOT intact",
    };
    let (intact, files) = (count(found.intact_lines, "line"), count(found.files, "file"));
    writeln!(out, "{verdict}: {intact} as sealed, in {files}")?;

    let mut lines: Vec<_> = found.faults.iter().map(|found| fault(found, retention)).collect();
    lines.extend(found.doubts.iter().map(|found| ("unknown", doubt(found))));
    lines.extend(coverage(found, retention));
    lines.extend(notes.iter().map(|note| ("note", note.clone())));
    lines.iter().try_for_each(|(heading, text)| writeln!(out, "  {heading:<9}{}", visible(text)))
}

fn fault(fault: &Fault, retention: Option<Duration>) -> (&'static str, String) {
    let text = match fault {
        Fault::Lines { file, lines, seals, harm } => {
            let place = format!("{file}, {} ({})", range("line", lines), between(seals));
            return match harm {
                Harm::Changed => ("changed", place),
                Harm::Cut => ("cut", place),
                Harm::PassedOver => ("skipped", format!("{place}: later lines are sealed")),
                Harm::Removed(age) => {
                    let age = duration_text(Duration::from_secs(age.as_secs().saturating_add(1)));
                    let hint = if retention.is_none() { "; no --retention was given" } else { "" };
                    ("removed", format!("{place}, less than {age} after its last write{hint}"))
                }
            };
        }
        Fault::Forged { seal } => format!("seal {seal} was changed: its signature does not fit"),
        Fault::OutOfChain { seal, after: 0 } => format!("the seals before seal {seal} are missing"),
        Fault::OutOfChain { seal, after } => {
            format!(
                "seal {seal} does not follow seal {after}: seals were removed, moved or changed"
            )
        }
        Fault::RolledBack { last: 0, anchor } => {
            format!("rolled back: there is no seal, and there were {anchor}")
        }
        Fault::RolledBack { last, anchor } => {
            format!("rolled back: the seals end at {last}, and there was a seal {anchor}")
        }
        Fault::Replaced { anchor } => {
            format!("rolled back and sealed again: the seal {anchor} that was made is not here")
        }
        Fault::OtherJournal { anchor, journal } => format!(
            "anchor {anchor} is of the journal {journal}: this is another, or was sealed anew"
        ),
    };
    ("seals", text)
}

fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::NoSeal => "there is no seal: it was never sealed, or the seals were removed".into(),
        Doubt::UnknownKey { key } => {
            format!(
                "some seals are signed by {key}; if that key is yours, add it as a --public-key"
            )
        }
        Doubt::ForgedAnchor { anchor } => format!("the signature of anchor {anchor} does not fit"),
        Doubt::TornAnchor => {
            "the last anchor is torn and may be of a seal that is not here; take out any other line inside it".into()
        }
        Doubt::Unreadable(error) => error.to_string(),
    }
}

fn coverage(found: &Verification, retention: Option<Duration>) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    if let Some((first, last)) = found.period {
        lines.push(("sealed", format!("from {} to {}", clock(first), clock(last))));
    }
    for (key, seals) in &found.signers {
        lines.push(("key", format!("{key} signed {}", range("seal", seals))));
    }
    let anchor = match found.anchored {
        Some(seal) => format!("seal {seal}; a rollback of later seals would not show"),
        None => "none; a rollback would not show".into(),
    };
    lines.push(("anchor", anchor));
    if let Some(retention) = retention {
        let segments = count(found.expired_segments, "segment");
        lines.push((
            "expired",
            format!("{segments} deleted after the retention of {}", duration_text(retention)),
        ));
    }
    lines.push(("unsealed", format!("{} not sealed yet", count(found.unsealed_lines, "line"))));
    lines
}

fn range(thing: &str, numbers: &RangeInclusive<u64>) -> String {
    match (numbers.start(), numbers.end()) {
        (first, last) if first == last => format!("{thing} {first}"),
        (first, last) => format!("{thing}s {first} to {last}"),
    }
}

fn between(seals: &RangeInclusive<u64>) -> String {
    match seals.start().saturating_sub(1) {
        0 => format!("before seal {}", seals.end()),
        before => format!("between seals {before} and {}", seals.end()),
    }
}
