//! Secrets inside text: `Login { password: "x" }`, `?api_key=x`, `https://user:x@host`.

use std::borrow::Cow;
use std::ops::Range;

use super::Secrets;
use crate::record::REDACTED;

/// How far back from a `:` or `=` its name is looked for.
const LONGEST_NAME: usize = 96;

impl Secrets {
    /// `text` with the value of each secret `name: value` or `name=value` redacted.
    #[inline]
    pub(crate) fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match memchr::memchr2(b':', b'=', text.as_bytes()) {
            None => Cow::Borrowed(text),
            Some(_) => self.redact_pairs(text),
        }
    }

    fn redact_pairs<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut out = String::new();
        let mut copied = 0;
        for sign in memchr::memchr2_iter(b':', b'=', text.as_bytes()) {
            if sign < copied {
                continue;
            }
            if let Some(secret) = self.secret_after(text, sign).filter(|range| !range.is_empty()) {
                out.push_str(&text[copied..secret.start]);
                out.push_str(REDACTED);
                copied = secret.end;
            }
        }
        if copied == 0 {
            return Cow::Borrowed(text);
        }
        out.push_str(&text[copied..]);
        Cow::Owned(out)
    }

    fn secret_after(&self, text: &str, sign: usize) -> Option<Range<usize>> {
        let rest = &text[sign..];
        if rest.starts_with("://") {
            return url_password(text, sign + 3);
        }
        // `Token::Word` is a path.
        if rest.starts_with("::") {
            return None;
        }
        let before = &text[text.ceil_char_boundary(sign.saturating_sub(LONGEST_NAME))..sign];
        let before = before.trim_end_matches([' ', '"', '\'', '\\', ']']);
        let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '[');
        let name_at = before.trim_end_matches(in_name).len();
        let name = &before[name_at..];
        // With the word before it, for `api key: x` and `Card { number: x }`.
        let phrase_at = before[..name_at]
            .trim_end_matches([' ', '{', '"', '\\', ':'])
            .trim_end_matches(in_name)
            .len();
        let secret = self.is_secret(name) || self.is_secret_phrase(&before[phrase_at..]);
        (secret && !name.is_empty()).then(|| value(text, sign + 1))
    }
}

fn url_password(text: &str, authority_at: usize) -> Option<Range<usize>> {
    let authority = text[authority_at..].split(['/', ' ', '"', '\n']).next()?;
    let (user_info, _) = authority.rsplit_once('@')?;
    Some(authority_at + user_info.find(':')? + 1..authority_at + user_info.len())
}

/// The value that begins at `from`: inside its quotes, or up to the next field.
fn value(text: &str, from: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let start =
        text.len() - text[from..].trim_start_matches([' ', '\t', '\n', '\r', '=', '>']).len();
    let backslashes = bytes[start..].iter().take_while(|&&byte| byte == b'\\').count();
    if let Some(b'"' | b'\'') = bytes.get(start + backslashes) {
        let open = start + backslashes;
        let end = closing_quote(bytes, open).map_or(text.len(), |close| close - backslashes);
        return open + 1..end;
    }
    let mut depth = 0usize;
    let mut at = start;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' | b'\'' if byte == b'"' || depth > 0 => match closing_quote(bytes, at) {
                Some(close) => at = close,
                None => return start..text.len(),
            },
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth > 0 => depth -= 1,
            b')' | b']' | b'}' | b',' | b';' | b'&' | b'\n' if depth == 0 => break,
            _ => {}
        }
        at += 1;
    }
    start..start + text[start..at].trim_end().len()
}

/// The quote that closes the one at `open`, at whatever depth of escaping that one stands.
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let backslashes =
        |at: usize| bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    let depth = backslashes(open);
    (open + 1..bytes.len())
        .find(|&at| bytes[at] == bytes[open] && backslashes(at) % (2 * depth + 2) == depth)
}
