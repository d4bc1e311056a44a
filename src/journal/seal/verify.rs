//! Checks a journal's files against its seals, and changes nothing.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use super::chain::Chain;
use super::fault::{Doubt, Fault, Harm};
use super::keys::PublicKey;
use super::state::{State, read_seals};
use super::statement::{Seal, Seals};
use super::stretch::{Stretch, buffered, hash_lines, sealable_files};
use crate::Error;
use crate::faults::error::AtPath;
use crate::journal::files::{Directory, if_present, names, open_to_read};

/// What was checked, and what was found. With no fault and no doubt, the journal is intact.
#[derive(Debug, Default)]
pub struct Verification {
    /// Proof of a change.
    pub faults: Vec<Fault>,
    /// What could not be checked.
    pub doubts: Vec<Doubt>,
    /// Each key with the seals that it signed in a row, in order.
    pub signers: Vec<(String, RangeInclusive<u64>)>,
    /// The times of the first and the last seal with a good signature.
    pub period: Option<(SystemTime, SystemTime)>,
    /// The newest anchor that the journal has.
    pub anchored: Option<u64>,
    /// How many sealed files are there.
    pub files: u64,
    /// How many lines are as they were sealed.
    pub intact_lines: u64,
    /// How many lines come after the sealed ones.
    pub unsealed_lines: u64,
    /// How many segments went when they were older than the retention.
    pub expired_segments: u64,
}

/// What the seals say of a file until it is gone. Another file may have its name later.
#[derive(Default)]
struct Life<'a> {
    /// Each with the number of its seal.
    stretches: Vec<(u64, &'a Stretch)>,
    /// When a seal noted that it was gone.
    gone_by: Option<Timestamp>,
}

impl Life<'_> {
    /// Its age when it was first missed, so that waiting does not make a removal right.
    fn age(&self) -> Duration {
        let missed_at = self.gone_by.unwrap_or_else(Timestamp::now);
        let written = self.stretches.last().map_or(missed_at, |(_, last)| last.written);
        missed_at.duration_since(written).try_into().unwrap_or_default()
    }
}

/// `anchors` has what each file of anchors holds. Fails if the directory or the seals cannot be read.
pub fn verify(
    dir: &Path,
    keys: &[PublicKey],
    anchors: &[Seals],
    retention: Option<Duration>,
) -> Result<Verification, Error> {
    let dir = Directory::existing(dir)?;
    // In the reverse of the order of writing, so that a running sealer is never ahead.
    let remembered = State::read(&dir).ok().and_then(|state| state.last);
    let seals = read_seals(&dir, 0)?;
    let present = sealable_files(&dir)?;

    let mut chain = Chain::check(&seals, keys);
    let anchored = chain.check_anchors(anchors);
    chain.check_has(remembered.as_ref());
    let (doubts, trusted) = (chain.take_doubts(), &chain.trusted);
    let time = |seal: &&Seal| SystemTime::try_from(seal.says.time).ok();
    let same_key = trusted.chunk_by(|a, b| a.says.key == b.says.key);
    let mut found = Verification {
        signers: same_key
            .map(|run| (&run[0].says, &run[run.len() - 1].says))
            .map(|(first, last)| (first.key.clone(), first.sequence..=last.sequence))
            .collect(),
        period: trusted.first().and_then(time).zip(trusted.last().and_then(time)),
        faults: chain.faults,
        doubts,
        anchored,
        ..Verification::default()
    };

    // A missing seal leaves a hole in the files too, which would only say the same again.
    let has_every_seal = found.faults.is_empty() && trusted.len() == seals.len();
    let mut files = lives_by_name(trusted);
    present.iter().for_each(|name| _ = files.entry(name).or_default());
    for (name, lives) in files {
        let retention = retention.filter(|_| name != names::RESOLUTIONS);
        let checked = found.check_name(&dir.path().join(name), lives, retention, has_every_seal);
        found.doubts.extend(checked.err().map(Doubt::Unreadable));
    }
    Ok(found)
}

fn lives_by_name<'a>(seals: &[&'a Seal]) -> BTreeMap<&'a str, Vec<Life<'a>>> {
    let mut files = BTreeMap::<&str, Vec<Life<'_>>>::new();
    for Seal { says, .. } in seals {
        for stretch in &says.stretches {
            let lives = files.entry(&stretch.file).or_default();
            let mut life = lives.pop_if(|life| life.gone_by.is_none()).unwrap_or_default();
            life.stretches.push((says.sequence, stretch));
            lives.push(life);
        }
        for name in &says.gone {
            if let Some(life) = files.get_mut(name.as_str()).and_then(|lives| lives.last_mut()) {
                life.gone_by.get_or_insert(says.time);
            }
        }
    }
    files
}

impl Verification {
    /// Each life has either expired, or all its lines are in the file that has the name today.
    fn check_name(
        &mut self,
        path: &Path,
        mut lives: Vec<Life<'_>>,
        retention: Option<Duration>,
        has_every_seal: bool,
    ) -> Result<(), Error> {
        let file = if_present(open_to_read(path), "open", path)?;
        let has_expired = |life: &mut Life<'_>| {
            (file.is_none() || life.gone_by.is_some())
                && retention.is_some_and(|retention| life.age() >= retention)
        };
        self.expired_segments += lives.extract_if(.., has_expired).count() as u64;
        match file {
            Some(file) => self.check_file(file, &lives, has_every_seal).at("read", path)?,
            None => lives.iter().for_each(|life| self.add_removal(life)),
        }
        Ok(())
    }

    /// Goes by lines and not by bytes, so that a line that changed its length spoils one stretch.
    fn check_file(
        &mut self,
        file: File,
        lives: &[Life<'_>],
        has_every_seal: bool,
    ) -> io::Result<()> {
        let (mut reader, mut next_line, mut sealed_lines) = (buffered(file), 1, 0u64);
        self.files += u64::from(!lives.is_empty());
        for &(seal, stretch) in lives.iter().flat_map(|life| &life.stretches) {
            if stretch.first < next_line {
                // It was gone at some seal, and sealed from its start when it came back.
                reader.rewind()?;
                next_line = 1;
            }
            hash_lines(&mut reader, stretch.first - next_line)?;
            if has_every_seal && stretch.first - 1 > sealed_lines {
                let hole = sealed_lines + 1..=stretch.first - 1;
                self.add_harm(&stretch.file, hole, seal..=seal, Harm::PassedOver);
            }
            let lines = stretch.last - stretch.first + 1;
            let hashed = hash_lines(&mut reader, lines)?;
            if hashed.sha256 == stretch.sha256 {
                self.intact_lines += lines.min(stretch.last.saturating_sub(sealed_lines));
            } else {
                let harm = if hashed.lines < lines { Harm::Cut } else { Harm::Changed };
                self.add_harm(&stretch.file, stretch.first..=stretch.last, seal..=seal, harm);
            }
            next_line = stretch.last.saturating_add(1);
            sealed_lines = sealed_lines.max(stretch.last);
        }
        let rest = hash_lines(&mut reader, u64::MAX)?;
        self.unsealed_lines += rest.lines + u64::from(rest.has_rest);
        Ok(())
    }

    fn add_removal(&mut self, life: &Life<'_>) {
        if let (Some(&(first_seal, _)), Some(&(last_seal, last))) =
            (life.stretches.first(), life.stretches.last())
        {
            let harm = Harm::Removed(life.age());
            self.add_harm(&last.file, 1..=last.last, first_seal..=last_seal, harm);
        }
    }

    /// Neighbouring lines with the same harm are one fault.
    fn add_harm(
        &mut self,
        name: &str,
        more: RangeInclusive<u64>,
        by: RangeInclusive<u64>,
        how: Harm,
    ) {
        if let Some(Fault::Lines { file, lines, seals, harm }) = self.faults.last_mut()
            && (file.as_str(), *harm, *lines.end()) == (name, how, more.start() - 1)
        {
            (*lines, *seals) = (*lines.start()..=*more.end(), *seals.start()..=*by.end());
        } else {
            self.faults.push(Fault::Lines { file: name.into(), lines: more, seals: by, harm: how });
        }
    }
}
