//! Reads the files of keys and anchors that flags name. An anchor is a copy of a seal, kept outside
//! the journal.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{decoded, decompressed};
use crate::Pseudonyms;
use crate::journal::seal::{PrivateKey, PublicKey, Seals};

const MAX_KEY_BYTES: u64 = 1 << 20;
const MAX_ANCHOR_BYTES: u64 = 1 << 30;

pub(crate) fn private_key(path: &Path) -> Result<PrivateKey> {
    let read = || anyhow::Ok(key_text(path)?.parse()?);
    read().with_context(|| format!("--key {}", shown(path)))
}

/// `given` is a key, or a file with one on each line.
pub(crate) fn public_keys(given: &str) -> Result<Vec<PublicKey>> {
    let path = Path::new(given);
    if !path.exists() && given.contains('+') {
        return Ok(vec![given.parse().context("--public-key")?]);
    }
    let read = || {
        let text = key_text(path)?;
        ensure!(!text.trim().is_empty(), "it is empty");
        Ok(text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
    };
    read().with_context(|| format!("--public-key {given}"))
}

pub(crate) fn anchors(path: &Path) -> Result<Seals> {
    let read = || {
        let source = decoded(decompressed(File::open(path)?)?);
        let seals = Seals::parse(&at_most(MAX_ANCHOR_BYTES, source)?)?;
        ensure!(!seals.whole.is_empty(), "it holds no whole seal");
        Ok(seals)
    };
    read().with_context(|| format!("--anchor {}", path.display()))
}

/// A service may have taken a key with or without the newline after it, so each file gives both.
/// A pseudonym says which one it is under.
pub(crate) fn pseudonym_keys(paths: &[PathBuf]) -> Result<Vec<Pseudonyms>> {
    let mut keys = Vec::new();
    for path in paths {
        let mut read = || {
            let bytes = at_most(MAX_KEY_BYTES, File::open(path)?)?;
            keys.push(Pseudonyms::new(&bytes)?);
            let shorter = [bytes.strip_suffix(b"\n").unwrap_or_default(), bytes.trim_ascii()];
            keys.extend(shorter.into_iter().flat_map(Pseudonyms::new));
            anyhow::Ok(())
        };
        read().with_context(|| format!("--pseudonym-key {}", path.display()))?;
    }
    Ok(keys)
}

/// Someone may have given the key itself in place of its file.
fn shown(path: &Path) -> String {
    let path = path.display().to_string();
    if path.contains("PRIVATE+KEY+") { "takes a file, not the key itself".into() } else { path }
}

fn key_text(path: &Path) -> Result<String> {
    let bytes = at_most(MAX_KEY_BYTES, decoded(File::open(path)?))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn at_most(limit: u64, source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than {} MiB", limit >> 20);
    Ok(bytes)
}
