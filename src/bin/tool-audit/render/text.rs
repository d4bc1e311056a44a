//! Recorded text stays text.

use std::fmt::Display;
use std::time::SystemTime;

/// Control characters, and those that reorder or break a line.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With unsafe characters written as escapes.
pub(super) fn visible(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

/// The same, and no longer than `chars`.
pub(super) fn short(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => visible(&text[..end]) + "…",
        None => visible(text),
    }
}

/// "a, b, c and 7 more".
pub(crate) fn list(items: impl IntoIterator<Item: Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items
        .by_ref()
        .take(most)
        .map(|item| visible(&item.to_string()))
        .collect::<Vec<_>>()
        .join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// In UTC, to the millisecond, in a form that `--since` takes.
pub(crate) fn clock(time: SystemTime) -> String {
    jiff::Timestamp::try_from(time).map(|time| format!("{time:.3}")).unwrap_or_default()
}
