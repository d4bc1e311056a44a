//! Writes JSON strings, and finds the bytes in a string that need an escape.

/// Appends `text` as a JSON string.
#[inline]
pub(crate) fn quote(out: &mut String, text: &str) {
    if has_special(text.as_bytes()) {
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

/// Whether there is any, which needs no branch for each word.
#[inline]
pub(crate) fn has_special(bytes: &[u8]) -> bool {
    let is_special = |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\');
    // The compiler makes each block one vector comparison.
    let in_block =
        |block: &[u8; 16]| block.iter().fold(false, |found, &byte| found | is_special(byte));
    match (bytes.last_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(last), _) => {
            in_block(last) || bytes[..bytes.len() - 1].as_chunks().0.iter().any(in_block)
        }
        (None, Some((first, last))) => special_bits(*first) | special_bits(*last) != 0,
        (None, None) => bytes.iter().any(|&byte| is_special(byte)),
    }
}

#[inline]
fn special_in_word(word: [u8; 8]) -> Option<usize> {
    let found = special_bits(word);
    (found != 0).then(|| found.trailing_zeros() as usize / 8)
}

/// The lowest bit that is set lies in the first special byte.
#[inline]
fn special_bits(word: [u8; 8]) -> u64 {
    const EACH: u64 = u64::MAX / 0xff;
    let word = u64::from_le_bytes(word);
    // Subtracting n sets the high bit of an ASCII byte that is below n.
    let control = word.wrapping_sub(EACH * 0x20);
    let quote = (word ^ (EACH * b'"' as u64)).wrapping_sub(EACH);
    let backslash = (word ^ (EACH * b'\\' as u64)).wrapping_sub(EACH);
    (control | quote | backslash) & !word & (EACH * 0x80)
}

#[cfg(test)]
mod tests {
    use super::{find_special, has_special};

    #[test]
    fn every_byte_is_judged_rightly_at_every_position() {
        for length in 1..36 {
            for at in 0..length {
                for byte in 0..=u8::MAX {
                    let mut bytes = vec![0xa2; length];
                    bytes[at] = byte;
                    let special = byte < 0x20 || byte == b'"' || byte == b'\\';
                    assert_eq!(find_special(&bytes), special.then_some(at), "{bytes:?}");
                    assert_eq!(has_special(&bytes), special, "{bytes:?}");
                }
            }
        }
    }
}
