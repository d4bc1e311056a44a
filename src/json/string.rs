/// Appends `text` as a JSON string.
#[inline]
pub(crate) fn quote(out: &mut String, text: &str) {
    if find_special(text.as_bytes()).is_some() {
        return escape(out, text);
    }
    out.push('"');
    out.push_str(text);
    out.push('"');
}

/// `text` as a JSON string.
pub(crate) fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    quote(&mut out, text);
    out
}

#[cold]
fn escape(out: &mut String, text: &str) {
    out.push_str(&serde_json::to_string(text).unwrap_or_else(|_| "null".to_owned()));
}

/// The first quote, backslash or control character, eight bytes at a time.
#[inline]
pub(super) fn find_special(bytes: &[u8]) -> Option<usize> {
    let Some(last) = bytes.last_chunk::<8>() else {
        return bytes.iter().position(|&byte| byte < 0x20 || byte == b'"' || byte == b'\\');
    };
    let (words, _) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        if let Some(at) = special_in_word(*word) {
            return Some(index * 8 + at);
        }
    }
    special_in_word(*last).map(|at| bytes.len() - 8 + at)
}

#[inline]
fn special_in_word(word: [u8; 8]) -> Option<usize> {
    const EACH: u64 = u64::MAX / 0xff;
    let word = u64::from_le_bytes(word);
    // Subtracting n sets the high bit of an ASCII byte that is below n.
    let control = word.wrapping_sub(EACH * 0x20);
    let quote = (word ^ (EACH * b'"' as u64)).wrapping_sub(EACH);
    let backslash = (word ^ (EACH * b'\\' as u64)).wrapping_sub(EACH);
    let found = (control | quote | backslash) & !word & (EACH * 0x80);
    (found != 0).then(|| found.trailing_zeros() as usize / 8)
}

#[cfg(test)]
mod tests {
    use super::find_special;

    #[test]
    fn every_byte_is_judged_rightly_at_every_position() {
        for length in 1..20 {
            for at in 0..length {
                for byte in 0..=u8::MAX {
                    let mut bytes = vec![0xa2; length];
                    bytes[at] = byte;
                    let special = byte < 0x20 || byte == b'"' || byte == b'\\';
                    assert_eq!(find_special(&bytes), special.then_some(at), "{bytes:?}");
                }
            }
        }
    }
}
