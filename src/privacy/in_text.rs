//! Secrets inside text: `Login { password: "x" }`, `?api_key=x`, `https://user:x@host`.

use std::borrow::Cow;
use std::ops::Range;

use super::Secrets;
use crate::record::REDACTED;

/// How far back from a `:` or `=` its name is looked for.
const LOOK_BACK: usize = 160;

impl Secrets {
    /// `text` with the value of each secret `name: value` or `name=value` redacted.
    #[inline]
    pub(crate) fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match memchr::memchr3(b':', b'=', b',', text.as_bytes()) {
            None => Cow::Borrowed(text),
            Some(_) => self.redact_pairs(text),
        }
    }

    fn redact_pairs<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut out = String::new();
        let mut copied = 0;
        for sign in memchr::memchr3_iter(b':', b'=', b',', text.as_bytes()) {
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
        let all_before = &text[text.ceil_char_boundary(sign.saturating_sub(LOOK_BACK))..sign];
        // `Token::Word` is a path, and a comma counts only after a quoted name.
        if rest.starts_with("::") || (rest.starts_with(',') && !all_before.ends_with('"')) {
            return None;
        }
        let before = all_before.trim_end_matches([' ', '"', '\'', '\\', ']']);
        let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '[');
        let (context, name) = before.split_at(before.trim_end_matches(in_name).len());
        if rest.starts_with(',') {
            return self.labelled_value(text, sign, context, name);
        }
        // With the word before it, for `api key: x`.
        let phrase = &before[context
            .trim_end_matches([' ', '{', '"', '\\', ':'])
            .trim_end_matches(in_name)
            .len()..];
        let is_card_number =
            || name.eq_ignore_ascii_case("number") && context.to_ascii_lowercase().contains("card");
        if name.is_empty()
            || !(self.is_secret(name) || self.is_secret_phrase(phrase) || is_card_number())
        {
            return None;
        }
        let mut secret = value(text, sign + 1);
        // A header of cookies goes on past its semicolons.
        if name.to_ascii_lowercase().ends_with("cookie") && text[secret.end..].starts_with(';') {
            secret.end += text[secret.end..].find(['\n', '"']).unwrap_or(text.len() - secret.end);
        }
        Some(secret)
    }

    /// `("Authorization", "x")`, and `name: "Authorization", value: "x"`.
    fn labelled_value(
        &self,
        text: &str,
        comma: usize,
        context: &str,
        label: &str,
    ) -> Option<Range<usize>> {
        let context = context.strip_suffix('"').filter(|_| self.is_secret_label(label))?;
        if context.trim_end_matches(['\\', ' ', '\n']).ends_with(['(', '[']) {
            return Some(value(text, comma + 1));
        }
        let next =
            text[comma + 1..].trim_start_matches([' ', '\n', '"', '\\']).strip_prefix("value")?;
        let next = next.trim_start_matches(['"', '\\']).strip_prefix(':')?;
        Some(value(text, text.len() - next.len()))
    }
}

/// In a web address, a user with no password is a token.
fn url_password(text: &str, authority_at: usize) -> Option<Range<usize>> {
    let authority = text[authority_at..].split(['/', ' ', '"', '\n']).next()?;
    let (user_info, _) = authority.rsplit_once('@')?;
    let is_web =
        text[..authority_at].ends_with("https://") || text[..authority_at].ends_with("http://");
    let start = user_info.find(':').map(|colon| colon + 1).or(is_web.then_some(0))?;
    Some(authority_at + start..authority_at + user_info.len())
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
