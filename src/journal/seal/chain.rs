//! Checks the seals themselves: their signatures, their order, and that none is missing.

use std::collections::{BTreeSet, HashMap};

use super::fault::{Doubt, Fault};
use super::keys::PublicKey;
use super::statement::{NO_PREVIOUS, Seal, Seals, Signature};

pub(super) struct Chain<'a> {
    keys: &'a [PublicKey],
    /// With the signature of each, by its hash.
    signatures: HashMap<String, Signature>,
    seals: &'a [Seal],
    /// The seals with a good signature. Only they say what the files should hold.
    pub(super) trusted: Vec<&'a Seal>,
    pub(super) faults: Vec<Fault>,
    doubts: Vec<Doubt>,
    unknown_keys: BTreeSet<String>,
}

impl<'a> Chain<'a> {
    pub(super) fn check(seals: &'a [Seal], keys: &'a [PublicKey]) -> Self {
        let mut chain = Self {
            keys,
            signatures: HashMap::new(),
            seals,
            trusted: Vec::new(),
            faults: Vec::new(),
            doubts: Vec::new(),
            unknown_keys: BTreeSet::new(),
        };
        let (mut after, mut previous) = (0, NO_PREVIOUS.to_owned());
        for seal in seals {
            let (sequence, signature) = (seal.says.sequence, seal.signature(keys));
            match signature {
                Signature::Good => chain.trusted.push(seal),
                Signature::Bad => chain.faults.push(Fault::Forged { seal: sequence }),
                Signature::OfUnknownKey => _ = chain.unknown_keys.insert(seal.says.key.clone()),
            }
            if seal.says.previous != previous || sequence.checked_sub(1) != Some(after) {
                chain.faults.push(Fault::OutOfChain { seal: sequence, after });
            }
            (after, previous) = (sequence, seal.hash());
            chain.signatures.insert(previous.clone(), signature);
        }
        chain
    }

    /// Gives the newest anchor that the journal has.
    pub(super) fn check_anchors(&mut self, anchors: &[Seals]) -> Option<u64> {
        let (mut found, mut lacking) = (None, None::<&Seal>);
        for anchor in anchors.iter().flat_map(|file| &file.whole) {
            let sequence = anchor.says.sequence;
            if self.signatures.get(&anchor.hash()) == Some(&Signature::Good) {
                found = found.max(Some(sequence));
                continue;
            }
            match anchor.signature(self.keys) {
                Signature::Good if self.signatures.contains_key(&anchor.hash()) => {}
                Signature::Good if lacking.is_some_and(|seal| seal.says.sequence > sequence) => {}
                Signature::Good => lacking = Some(anchor),
                Signature::Bad => self.doubts.push(Doubt::ForgedAnchor { anchor: sequence }),
                Signature::OfUnknownKey => _ = self.unknown_keys.insert(anchor.says.key.clone()),
            }
        }
        self.check_has(lacking);
        // A killed sealer leaves the beginning of a seal that it has stored. Anything else may be
        // the one anchor that shows a rollback.
        let mut torn = anchors.iter().filter_map(|file| file.torn_last.as_deref());
        if torn.any(|text| !self.seals.iter().any(|seal| seal.begins_with(text))) {
            self.doubts.push(Doubt::TornAnchor);
        }
        found
    }

    /// A seal that is known from elsewhere has to be among the journal's.
    pub(super) fn check_has(&mut self, seal: Option<&Seal>) {
        let Some(seal) = seal else { return };
        if self.signatures.contains_key(&seal.hash())
            || seal.signature(self.keys) != Signature::Good
        {
            return;
        }
        let (anchor, journal) = (seal.says.sequence, &seal.says.journal);
        let last = self.seals.last().map_or(0, |last| last.says.sequence);
        let fault = if self.seals.last().is_some_and(|last| last.says.journal != *journal) {
            Fault::OtherJournal { anchor, journal: journal.clone() }
        } else if last < anchor {
            Fault::RolledBack { last, anchor }
        } else {
            Fault::Replaced { anchor }
        };
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    pub(super) fn take_doubts(&mut self) -> Vec<Doubt> {
        let keys = std::mem::take(&mut self.unknown_keys);
        let mut doubts = std::mem::take(&mut self.doubts);
        doubts.extend(keys.into_iter().map(|key| Doubt::UnknownKey { key }));
        doubts.extend(self.seals.last().is_none().then_some(Doubt::NoSeal));
        doubts
    }
}
