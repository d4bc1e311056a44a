//! Where in a journal the records of each action are.
//!
//! It keeps only their offsets. So each answer comes from reading the records again, and judging
//! them by the same rules as a report.

use std::collections::{BTreeMap, BTreeSet, btree_map};

use crate::journal::Entry;
use crate::journal::feed::{Feed, Placed};
use crate::journal::files::{Directory, SegmentName, in_flight, unreadable};
use crate::journal::follower::{Change, ChangeKind};
use crate::live::ResolutionFile;
use crate::live::resolution_file::Followed;
use crate::verdict::{Damage, Ledger, links};
use crate::{Error, ParseError, Record, json};

pub(super) struct Index {
    feed: Feed,
    resolutions: Followed,
    /// A link that leads to a record, the number of its segment here, and its offset in that.
    places: BTreeSet<(u64, u32, u64)>,
    /// The links of records that were in a segment before another program changed it, and have not
    /// been read again since: how many, and in which segment.
    lost: BTreeMap<u64, (u64, SegmentName)>,
    numbers: BTreeMap<SegmentName, u32>,
    segments: BTreeMap<u32, SegmentName>,
    damage: Vec<(u32, Damage)>,
    /// A line of a later format, which may be any action's.
    unreadable: Option<Error>,
}

/// All that a journal holds of one action.
pub(super) struct Found {
    calls: Vec<Entry>,
    rest: crate::live::resolution_file::Contents,
}

impl Found {
    pub(super) fn add_to(&self, ledger: &mut Ledger) {
        for entry in &self.calls {
            match entry {
                Entry::Closed(record) | Entry::Interrupted(record) => ledger.add(record),
                Entry::Open(record) => ledger.add_open(record),
                Entry::Damaged { .. } => {}
            }
        }
        self.rest.clone().add_to(ledger);
    }
}

impl Index {
    pub(super) fn open(dir: Directory) -> Result<Self, Error> {
        let mut index = Self {
            resolutions: Followed::new(ResolutionFile::in_journal(dir.path())),
            feed: Feed::new(dir),
            places: BTreeSet::new(),
            lost: BTreeMap::new(),
            numbers: BTreeMap::new(),
            segments: BTreeMap::new(),
            damage: Vec::new(),
            unreadable: None,
        };
        index.catch_up().map(|()| index)
    }

    /// The action of this tool and key, as the journal is now.
    pub(super) fn find(&mut self, tool: &str, key: &str) -> Result<Found, Error> {
        let in_flight = self.feed.in_flight(&json::quoted(key))?;
        self.catch_up()?;
        self.resolutions.refresh()?;

        let mut records = self.read(links::of_key(tool, key))?;
        // Calls inside its own can bear on its bounds.
        let ids: BTreeSet<_> = records
            .iter()
            .filter_map(|record| Some(links::of_id(tool, record.record_id()?)))
            .collect();
        for id in ids {
            records.extend(
                self.read(id)?.into_iter().filter(|inner| inner.idempotency_key() != Some(key)),
            );
        }
        let closed: BTreeSet<_> = records.iter().filter_map(in_flight::key).collect();
        let is_unclosed = |entry: &Entry| match entry {
            Entry::Open(record) | Entry::Interrupted(record) => {
                record.idempotency_key() == Some(key)
                    && in_flight::key(record).is_none_or(|call| !closed.contains(&call))
            }
            _ => false,
        };
        let mut calls: Vec<_> = in_flight.into_iter().filter(is_unclosed).collect();
        calls.extend(records.into_iter().map(Entry::Closed));

        let mut rest = self.resolutions.about(key);
        rest.damage.extend(self.damage.iter().map(|(_, damage)| damage.clone()));
        Ok(Found { calls, rest })
    }

    fn read(&self, link: u64) -> Result<Vec<Record>, Error> {
        if let Some((_, segment)) = self.lost.get(&link) {
            return Err(self.feed.record_is_gone(segment));
        }
        let is_it = |record: &Record| links_to(record).any(|own| own == link);
        let places = self.places.range((link, 0, 0)..=(link, u32::MAX, u64::MAX));
        places
            .filter_map(|(_, number, offset)| {
                self.feed.read_again(&self.segments[number], *offset, is_it).transpose()
            })
            .collect()
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        let changes = self.feed.look()?;
        self.forget(&changes);
        let mut places = Vec::new();
        let read = self.read_new_lines(&mut places);
        for (link, ..) in &places {
            if let btree_map::Entry::Occupied(mut lost) = self.lost.entry(*link) {
                lost.get_mut().0 -= 1;
                if lost.get().0 == 0 {
                    lost.remove();
                }
            }
        }
        if self.places.is_empty() {
            // Far quicker than one by one.
            self.places = places.into_iter().collect();
        } else {
            self.places.extend(places);
        }
        read.and(self.unreadable.clone().map_or(Ok(()), Err))
    }

    /// A segment that is removed is taken for retention's work. One that is changed is read again.
    fn forget(&mut self, changes: &[Change]) {
        let number_of = |change: &Change| self.numbers.get(&change.segment).copied();
        let changed: BTreeMap<_, _> =
            changes.iter().filter_map(|change| Some((number_of(change)?, change))).collect();
        if changed.is_empty() {
            return;
        }
        self.damage.retain(|(number, _)| !changed.contains_key(number));
        self.places.retain(|(link, number, _)| {
            let Some(change) = changed.get(number) else { return true };
            if change.kind != ChangeKind::Removed {
                self.lost.entry(*link).or_insert_with(|| (0, change.segment.clone())).0 += 1;
            }
            false
        });
        for (number, change) in changed {
            self.numbers.remove(&change.segment);
            self.segments.remove(&number);
        }
    }

    fn read_new_lines(&mut self, places: &mut Vec<(u64, u32, u64)>) -> Result<(), Error> {
        while let Some(Placed { entry, segment, offset }) = self.feed.next_line()? {
            let number = self.numbers.get(segment).copied().unwrap_or_else(|| {
                let number = self.segments.last_key_value().map_or(0, |(last, _)| last + 1);
                self.numbers.insert(segment.clone(), number);
                self.segments.insert(number, segment.clone());
                number
            });
            match entry {
                Entry::Closed(record) => {
                    places.extend(links_to(&record).map(|link| (link, number, offset)))
                }
                Entry::Damaged { path, error: error @ ParseError::NewerVersion(_), .. } => {
                    self.unreadable = Some(unreadable(&path, error));
                }
                Entry::Damaged { path, line, error, text } => {
                    self.damage.push((
                        number,
                        Damage::new(path.display().to_string(), line, error).with_text(&text),
                    ));
                }
                Entry::Open(_) | Entry::Interrupted(_) => {}
            }
        }
        Ok(())
    }
}

fn links_to(record: &Record) -> impl Iterator<Item = u64> {
    let tool = record.tool().unwrap_or_default();
    let by_key = record.idempotency_key().map(|key| links::of_key(tool, key));
    by_key.into_iter().chain(record.parent_id().map(|parent| links::of_id(tool, parent)))
}
