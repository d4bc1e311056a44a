//! What `once` needs of a store: to read, to open if unchanged, and to end.
//!
//! No store waits for a lock, a disk or a network on its caller's thread.

use std::any::Any;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::layer::Tracker;
use crate::span::HeldCall;
use crate::verdict::case::{ActionName, Case};
use crate::verdict::{Resolution, Rules};
use crate::{Error, Record};

/// A time that is further ahead than this was taken by a clock that was wrong, and says nothing.
pub(super) const FURTHEST_AHEAD: Duration = Duration::from_hours(24);

/// Work that has begun. Dropping it only stops the waiting.
pub(super) type Pending<T> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send>>;

/// All that a store held of one action at one moment.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub(super) name: ActionName,
    pub(super) case: Case,
    /// The last moment at which one of the calls can have been sending, by this host's clock. While
    /// a lease runs, that is its end.
    pub(super) quiet_since: Option<SystemTime>,
    /// The line that keeps a call's value.
    pub(super) result: Option<String>,
    /// Whatever tells that store whether the action has changed since.
    pub(super) version: Arc<dyn Any + Send + Sync>,
}

/// How long a store that cannot see a process die takes an open call to be under way.
#[derive(Clone, Copy)]
pub(super) struct Lease {
    pub(super) for_the_call: Duration,
    pub(super) for_the_claim: Duration,
}

impl Lease {
    pub(super) fn length(self) -> Duration {
        self.for_the_call + self.for_the_claim
    }
}

pub(super) trait Store: Send + Sync {
    /// The journal that the layer has to write to, if the store is one.
    fn journal(&self) -> Option<&Path> {
        None
    }

    fn lease(&self, _timeout: Option<Duration>) -> Option<Lease> {
        None
    }

    /// Comes before each claim. The store reports its faults to this layer, and now and then forgets
    /// the old actions that are finished by these rules.
    fn serve(&self, _layer: &Tracker, _rules: &Arc<Rules>) {}

    fn read(&self, name: &ActionName) -> Pending<Snapshot>;

    /// Stands for an action of which it holds nothing, if [`open`](Self::open) can check that by itself.
    fn blank(&self, _: &ActionName) -> Option<Snapshot> {
        None
    }

    /// At least the actions that are in doubt or blocked.
    fn read_unsettled(&self, rules: &Arc<Rules>) -> Pending<Vec<Snapshot>>;

    /// Releases the call and keeps it as open, unless the action has changed since it was `seen`.
    /// After an error the store may have the call all the same.
    fn open(&self, seen: &Snapshot, call: &HeldCall, lease: Option<Lease>) -> Pending<bool>;

    /// Comes before the call's record is written, so that whoever finds it done finds its result.
    fn keep_result(&self, name: &ActionName, line: String) -> Pending<()>;

    /// Keeps a record that the layer has written, in place of its open call if it has one.
    fn end(&self, name: &ActionName, record: Record) -> Pending<()>;

    /// False if the action has changed since it was `seen`.
    fn add_resolution(&self, seen: &Snapshot, resolution: &Resolution) -> Pending<bool>;

    /// Waits until it has kept all that it was given.
    fn flush(&self, limit: Duration) -> Pending<()>;
}
