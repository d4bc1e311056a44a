//! `sealer.state`: the last seal and what the seals add up to, so that a sealer need not read them
//! all. It is written after the seal, and made again from the seals if it is removed.
//!
//! ```text
//! {"files":{"5e1f0c7a9b3d2e48-000001.jsonl":[12,4096]},"offset":512,"seal":"…","tool_audit_sealer":1}
//! ```

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::json;

use super::statement::{Seal, Seals};
use super::stretch::is_sealable;
use crate::Error;
use crate::journal::files::{Directory, if_present, names, open_to_read, read_json, unreadable};

const MARK: &str = "tool_audit_sealer";
const VERSION: u64 = 1;

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) last: Option<Seal>,
    /// In the file of seals, the last seal begins here or later.
    pub(super) offset: u64,
    /// How many lines and bytes of each file are sealed.
    pub(super) files: BTreeMap<String, (u64, u64)>,
}

fn state_path(dir: &Directory) -> PathBuf {
    dir.path().join(names::SEALER_STATE)
}

pub(super) fn seals_path(dir: &Directory) -> PathBuf {
    dir.path().join(names::SEALS)
}

/// The journal's seals from `offset` on.
pub(super) fn read_seals(dir: &Directory, offset: u64) -> Result<Vec<Seal>, Error> {
    let (path, mut bytes) = (seals_path(dir), Vec::new());
    let read = open_to_read(&path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset))?;
        file.read_to_end(&mut bytes)
    });
    if_present(read, "read", &path)?;
    Ok(Seals::parse(&bytes).map_err(|error| unreadable(&path, error))?.whole)
}

impl State {
    pub(super) fn read(dir: &Directory) -> Result<Self, Error> {
        let path = state_path(dir);
        let json = read_json(&path, MARK, VERSION)?;
        if json.is_null() {
            return Ok(Self::default());
        }
        let parse = || {
            let last = Seals::parse(json["seal"].as_str()?.as_bytes()).ok()?.whole.pop()?;
            let mut files: BTreeMap<String, _> =
                serde_json::from_value(json["files"].clone()).ok()?;
            files.retain(|file, _| is_sealable(file));
            Some(Self { last: Some(last), offset: json["offset"].as_u64()?, files })
        };
        parse().ok_or_else(|| unreadable(&path, "it is damaged"))
    }

    pub(super) fn write(&self, dir: &Directory) -> Result<(), Error> {
        let seal = self.last.as_ref().map(Seal::to_string);
        let json = json!({"files": self.files, "offset": self.offset, "seal": seal, MARK: VERSION});
        dir.publish(&state_path(dir), format!("{json}\n").as_bytes())
    }

    pub(super) fn sequence(&self) -> u64 {
        self.last.as_ref().map_or(0, |last| last.says.sequence)
    }

    pub(super) fn add(&mut self, seal: Seal) {
        for stretch in &seal.says.stretches {
            self.files.insert(stretch.file.clone(), (stretch.last, stretch.length));
        }
        for file in &seal.says.gone {
            self.files.remove(file);
        }
        self.last = Some(seal);
    }
}
