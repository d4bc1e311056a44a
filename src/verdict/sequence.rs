//! What record ids tell: which records are copies, and which calls have none.

use std::ops::RangeInclusive;
use std::time::SystemTime;

use super::rows::{Row, RowId, Store, Text};
use crate::Effect;
use crate::record::Micros;

/// Calls that began and have no record: a hole in one writer's sequence numbers.
///
/// Their records may also lie just outside the part of a log that was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    writer: String,
    sequences: RangeInclusive<u64>,
    between: [Option<Micros>; 2],
}

impl Gap {
    /// The writer's id, which is the first part of a `record_id`.
    pub fn writer(&self) -> &str {
        &self.writer
    }

    /// The sequence numbers that are missing.
    pub fn sequences(&self) -> RangeInclusive<u64> {
        self.sequences.clone()
    }

    /// When the recorded calls on either side began, between which the missing ones did.
    pub fn between(&self) -> Option<RangeInclusive<SystemTime>> {
        let [before, after] = self.between.map(|time| time?.to_system_time());
        Some(before?..=after?)
    }

    /// How many calls are missing.
    pub fn calls(&self) -> u64 {
        self.sequences.end() - self.sequences.start() + 1
    }
}

/// One row for each record, and the gaps between them.
pub(super) fn without_copies(rows: &[Row], store: &Store) -> (Vec<u32>, Vec<Gap>) {
    let row = |index: u32| &rows[index as usize];
    let mut by_id: Vec<(RowId, u32)> = rows.iter().map(|row| row.id).zip(0..).collect();
    by_id.sort_unstable();
    by_id.dedup_by(|(id, copy), (kept_id, kept)| {
        let is_copy = id == kept_id && *id != RowId::default();
        if is_copy && standing(row(*copy), store) > standing(row(*kept), store) {
            *kept = *copy;
        }
        is_copy
    });

    let mut gaps = Vec::new();
    for [(before, earlier), (after, later)] in by_id.array_windows() {
        if let Some((last, next)) = { before.sequence }.zip(after.sequence)
            && before.writer == after.writer
            && next.get() - last.get() > 1
        {
            gaps.push(Gap {
                writer: store.symbol(after.writer).unwrap_or_default().to_owned(),
                sequences: last.get() + 1..=next.get() - 1,
                between: [earlier, later].map(|&index| Micros::new(row(index).started_at.get()?)),
            });
        }
    }
    gaps.sort_by(|a, b| a.writer.cmp(&b.writer));

    let mut kept: Vec<u32> = by_id.into_iter().map(|(_, index)| index).collect();
    kept.shrink_to_fit();
    (kept, gaps)
}

/// Of two records with one id, the one that knows how the call ended stands.
fn standing<'a>(row: &Row, store: &'a Store) -> impl Ord + use<'a> {
    let said = (store.text(row, Text::ExternalId), store.symbol(row.outcome));
    (!row.open, row.duration_ms, row.effect != Effect::Unknown, said)
}
