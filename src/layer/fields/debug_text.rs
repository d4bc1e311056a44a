//! Takes Rust's `Debug` syntax off a value, so that `?id`, `%id` and `id` give the same record.

use std::borrow::Cow;

/// `Some("inv-7")` gives `inv-7`, and `None` nothing. Any other text stays as it is.
pub(super) fn plain(mut text: &str) -> Option<Cow<'_, str>> {
    while let Some(inner) = text.strip_prefix("Some(").and_then(|rest| rest.strip_suffix(')')) {
        text = inner;
    }
    (text != "None").then(|| string_literal(text).unwrap_or(Cow::Borrowed(text)))
}

fn string_literal(text: &str) -> Option<Cow<'_, str>> {
    let inner = text.strip_prefix('"')?.strip_suffix('"')?;
    if !inner.contains(['\\', '"']) {
        return Some(Cow::Borrowed(inner));
    }
    let mut out = String::with_capacity(inner.len());
    let mut chars = inner.chars();
    while let Some(c) = chars.next() {
        out.push(match c {
            '"' => return None,
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                c @ ('\\' | '"' | '\'') => c,
                'u' => {
                    let (digits, rest) = chars.as_str().strip_prefix('{')?.split_once('}')?;
                    chars = rest.chars();
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
                }
                _ => return None,
            },
            c => c,
        });
    }
    Some(Cow::Owned(out))
}
