//! The open spans that the layer tracks, by span id.
//!
//! They are not kept in span extensions. Another layer may hold the extensions' lock while a
//! `Debug` impl calls into us, or poison it with a panic, and either would cost the record. The
//! table also rules out nearly every unrelated span with one atomic load.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use tracing::{Metadata, span};

use super::call::SharedCall;
use crate::faults::unwind::lock;

const SHARD_BITS: u32 = 8;

#[derive(Clone)]
pub(super) struct Tracked {
    pub(super) metadata: &'static Metadata<'static>,
    pub(super) call: SharedCall,
    /// Or else a span that only has values to pass on. Known here without taking the lock.
    pub(super) is_tool_call: bool,
}

pub(super) struct Table(Box<[Shard; 1 << SHARD_BITS]>);

#[derive(Default)]
#[repr(align(64))]
struct Shard {
    length: AtomicUsize,
    spans: Mutex<HashMap<u64, Tracked>>,
}

impl Default for Table {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| Shard::default())))
    }
}

impl Table {
    pub(super) fn insert(&self, id: &span::Id, tracked: Tracked) {
        let shard = self.shard(id);
        let mut spans = lock(&shard.spans);
        spans.insert(id.into_u64(), tracked);
        shard.length.store(spans.len(), Ordering::Release);
    }

    /// False for nearly every span that is not in the table.
    #[inline]
    pub(super) fn may_have(&self, id: &span::Id) -> bool {
        self.shard(id).length.load(Ordering::Acquire) != 0
    }

    #[inline]
    pub(super) fn get(&self, id: &span::Id) -> Option<Tracked> {
        self.may_have(id).then(|| lock(&self.shard(id).spans).get(&id.into_u64()).cloned())?
    }

    pub(super) fn all(&self) -> Vec<Tracked> {
        let of = |shard: &Shard| lock(&shard.spans).values().cloned().collect::<Vec<_>>();
        self.0.iter().flat_map(of).collect()
    }

    pub(super) fn remove(&self, id: &span::Id) -> Option<Tracked> {
        let shard = self.shard(id);
        let mut spans = lock(&shard.spans);
        let tracked = spans.remove(&id.into_u64());
        shard.length.store(spans.len(), Ordering::Release);
        tracked
    }

    #[inline]
    fn shard(&self, id: &span::Id) -> &Shard {
        // The registry counts a slot's reuses in the top bits. Without them, a thread stays on the
        // same few shards and does not trade cache lines with the others.
        let slot = id.into_u64() << 13;
        let mixed = (slot ^ (slot >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.0[(mixed >> (64 - SHARD_BITS)) as usize]
    }
}
