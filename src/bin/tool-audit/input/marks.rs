//! What gives a record away in text that may be escaped, cut or reformatted.

use anyhow::{Result, ensure};

/// How our own lines begin.
pub(super) const RECORD_START: &str = r#"{"run_id":"#;

/// A quick test, which nearly all other text fails.
pub(super) fn is_worth_a_look(text: &str) -> bool {
    ["tool_audit", "external_id", "run_id"].iter().any(|word| text.contains(word))
}

/// Whether the format's marker is there with its version, however it is quoted. The crate's own
/// name in a log line is not that.
pub(super) fn has_marker(text: &str) -> bool {
    text.match_indices("tool_audit").any(|(at, marker)| {
        let is_own_word = !text[..at].ends_with(|c: char| c.is_alphabetic() || c == '_');
        let after = &text[at + marker.len()..];
        let after =
            after[..after.floor_char_boundary(80)].replace("u0022", "\"").replace("&quot;", "\"");
        let value = after.trim_start_matches(['\\', '"', '\'', ':', '=', '>', ' ']);
        let signs = &after[..after.len() - value.len()];
        let is_member = signs.contains([':', '='])
            && (signs.contains(['"', '\'']) || text.contains("record_id"));
        is_own_word
            && (after.starts_with(".version")
                || is_member && value.starts_with(|c: char| c.is_ascii_digit()))
    })
}

/// For text that cannot be parsed to find out: whether a record, marked or not, may be in it.
pub(super) fn may_hold_a_record(text: &str) -> bool {
    has_marker(text) || ["attempt", "outcome", "external_id"].iter().all(|key| text.contains(key))
}

/// Whether it begins as our own lines do, as far as it goes.
pub(super) fn begins_as_ours(text: &str) -> bool {
    text.strip_prefix(RECORD_START).is_some_and(|rest| {
        rest.split_once(",\"")
            .is_none_or(|(_, next)| next.starts_with("node\"") || "node\"".starts_with(next))
    })
}

/// Text past the limit is refused if it may hold a record. Anyone else's is passed over.
pub(super) fn check_long_text(text: &[u8], what: &str) -> Result<()> {
    let text = String::from_utf8_lossy(text);
    ensure!(
        !may_hold_a_record(&text) && !begins_as_ours(&text),
        "{what} is longer than 16 MiB, and may hold a record"
    );
    Ok(())
}
