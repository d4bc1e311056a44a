use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::Error;
use crate::unwind::lock;

/// Lets the threads that wait for a sync share the next one.
#[derive(Default)]
pub(super) struct GroupSync {
    requests: AtomicU64,
    failures: AtomicU64,
    served: Mutex<Served>,
}

#[derive(Default)]
struct Served {
    up_to: u64,
    last_failure: Option<Error>,
}

/// A moment before a write.
pub(super) struct Mark(u64);

impl GroupSync {
    pub(super) fn mark(&self) -> Mark {
        Mark(self.failures.load(SeqCst))
    }

    /// Returns once a `sync` that began after this call did has ended.
    ///
    /// It fails if any sync has since `mark`. A later one does not make up for that, as the system
    /// may have dropped the pages.
    pub(super) fn run(
        &self,
        mark: Mark,
        sync: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let request = self.requests.fetch_add(1, SeqCst) + 1;
        let mut served = lock(&self.served);
        if served.up_to < request {
            served.up_to = self.requests.load(SeqCst);
            if let Err(error) = sync() {
                served.last_failure = Some(error);
                self.failures.fetch_add(1, SeqCst);
            }
        }
        served
            .last_failure
            .clone()
            .filter(|_| self.failures.load(SeqCst) != mark.0)
            .map_or(Ok(()), Err)
    }
}
