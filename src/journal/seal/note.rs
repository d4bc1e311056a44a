//! The C2SP signed-note format: lines of text, an empty line, and a signature line.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::keys::{self, PrivateKey, PublicKey};

const SIGNATURE_MARK: &str = "— ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Note {
    /// With its last newline.
    pub(super) text: String,
    key_name: String,
    key_id: [u8; 4],
    signature: [u8; 64],
}

impl Note {
    pub(super) fn sign(text: String, key: &PrivateKey) -> Self {
        let signature = key.sign(&text).try_into().unwrap_or([0; 64]);
        Self { text, key_name: key.public().name.clone(), key_id: key.public().id, signature }
    }

    /// `None` unless `line` is a whole signature line.
    fn with_signature(text: &str, line: &str) -> Option<Self> {
        let (name, encoded) = line.strip_prefix(SIGNATURE_MARK)?.split_once(' ')?;
        let bytes = BASE64_STANDARD.decode(encoded).ok()?;
        let (&key_id, signature) = bytes.split_first_chunk()?;
        Some(Self {
            text: text.to_owned(),
            key_name: name.to_owned(),
            key_id,
            signature: signature.try_into().ok()?,
        })
    }

    /// The key that the signature line names.
    pub(super) fn signer(&self) -> String {
        keys::label(&self.key_name, &self.key_id)
    }

    pub(super) fn is_signed_by(&self, key: &PublicKey) -> bool {
        (&self.key_name, self.key_id) == (&key.name, key.id)
            && key.verifies(&self.text, &self.signature)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signature = BASE64_STANDARD.encode([&self.key_id[..], &self.signature].concat());
        writeln!(f, "{}\n{SIGNATURE_MARK}{} {signature}", self.text, self.key_name)
    }
}

/// Each note in `text` whose first line is `start` and a number, or the text of one that is not whole.
///
/// A log may have put a prefix before each line, changed the line ends and dropped the empty line.
pub(super) fn all_in<'a>(
    text: &'a str,
    start: &'a str,
) -> impl Iterator<Item = Result<Note, String>> {
    let beginning = move |line: &str| {
        let before_number = line.trim_end().trim_end_matches(|c: char| c.is_ascii_digit());
        before_number.strip_suffix(start).map(str::len)
    };
    let mut lines = text.lines().peekable();
    std::iter::from_fn(move || {
        let (prefix, first) = lines.find_map(|line| Some(line.split_at(beginning(line)?)))?;
        let mut text = format!("{}\n", first.trim_end());
        while let Some(line) = lines.next_if(|line| beginning(line).is_none()) {
            match line.get(prefix.len()..).unwrap_or_default().trim() {
                "" => {}
                line if line.starts_with(SIGNATURE_MARK) => {
                    return Some(Note::with_signature(&text, line).ok_or(text));
                }
                line => text.extend([line, "\n"]),
            }
        }
        Some(Err(text))
    })
}
