use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::Error;
use crate::unwind::lock;

/// Lets the threads that wait for a sync share the next one.
#[derive(Default)]
pub(super) struct GroupSync {
    requests: AtomicU64,
    served: Mutex<Served>,
}

#[derive(Default)]
struct Served {
    up_to: u64,
    /// The last request that a failed sync was to serve. A later sync does not make up for it,
    /// since the system may have dropped the pages.
    failed: Option<(u64, Error)>,
}

impl GroupSync {
    /// Returns once a `sync` that began after this call did has ended.
    pub(super) fn run(&self, sync: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        let request = self.requests.fetch_add(1, SeqCst) + 1;
        let mut served = lock(&self.served);
        if served.up_to < request {
            served.up_to = self.requests.load(SeqCst);
            if let Err(error) = sync() {
                served.failed = Some((served.up_to, error));
            }
        }
        match &served.failed {
            Some((up_to, error)) if request <= *up_to => Err(error.clone()),
            _ => Ok(()),
        }
    }
}
