//! A cache of the plan for each callsite, which is read without a lock.

use once_cell::sync::OnceCell;
use tracing::Metadata;

use super::{Plan, Policy};

const BUCKET_BITS: u32 = 10;

/// The plans by callsite. Every span and event looks here, so a look-up takes no lock: entries are
/// only ever added, to chains that hang from a fixed number of buckets.
pub(crate) struct Callsites(Box<[Link]>);

type Link = OnceCell<Box<Entry>>;

struct Entry {
    address: usize,
    plan: Plan,
    next: Link,
}

impl Default for Callsites {
    fn default() -> Self {
        Self((0..1 << BUCKET_BITS).map(|_| Link::new()).collect())
    }
}

impl Callsites {
    #[inline]
    pub(crate) fn plan(&self, metadata: &'static Metadata<'static>, policy: &Policy) -> &Plan {
        let address = std::ptr::from_ref(metadata).addr();
        let bucket = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKET_BITS);
        let mut link = &self.0[bucket as usize];
        loop {
            let entry =
                link.get().map_or_else(|| fill(link, address, metadata, policy), Box::as_ref);
            if entry.address == address {
                return &entry.plan;
            }
            link = &entry.next;
        }
    }
}

/// Another thread's callsite may win the link, and the search then goes on past it.
#[cold]
fn fill<'a>(
    link: &'a Link,
    address: usize,
    metadata: &'static Metadata<'static>,
    policy: &Policy,
) -> &'a Entry {
    // Made outside the lock, since a matcher may log.
    let entry = Box::new(Entry { address, plan: Plan::new(metadata, policy), next: Link::new() });
    link.get_or_init(|| entry)
}
