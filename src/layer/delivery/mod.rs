//! Takes each record to every sink, and accounts for the ones that do not arrive.

mod handle;
mod outlet;
mod reentry;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub use handle::{Counters, Handle};
pub(crate) use outlet::Output;

use self::outlet::Outlet;
use crate::record::Ids;
use crate::reporter::Reporter;
use crate::sink::Lines;
use crate::unwind::lock;
use crate::{Error, ErrorKind, Record};

#[derive(Clone)]
pub(super) struct Delivery {
    outlets: Vec<Arc<Outlet>>,
    /// Whether the first outlet is the standard output that nobody chose.
    is_default: bool,
    ids: Arc<Ids>,
    shared: Arc<Shared>,
}

/// What the layer shares with its handles.
#[derive(Default)]
struct Shared {
    opened: AtomicU64,
    written: AtomicU64,
    failed: AtomicU64,
    reporter: Arc<Reporter>,
    /// A copy, so that a handle taken early sees later sinks and the layer takes no lock.
    outlets: Mutex<Vec<Arc<Outlet>>>,
}

impl Default for Delivery {
    fn default() -> Self {
        let mut delivery = Self {
            outlets: Vec::new(),
            is_default: true,
            ids: Arc::new(Ids::new()),
            shared: Arc::default(),
        };
        delivery.add(Output::Writer(Box::new(Lines::new(std::io::stdout))));
        delivery
    }
}

impl Delivery {
    /// Adds an output in place of the default one.
    pub(super) fn choose(&mut self, output: Output) {
        if std::mem::take(&mut self.is_default) {
            self.outlets.remove(0);
        }
        self.add(output);
    }

    pub(super) fn add(&mut self, output: Output) {
        self.outlets.push(Arc::new(Outlet::new(output)));
        lock(&self.shared.outlets).clone_from(&self.outlets);
    }

    pub(super) fn ids(&self) -> &Ids {
        &self.ids
    }

    pub(super) fn reporter(&self) -> &Arc<Reporter> {
        &self.shared.reporter
    }

    pub(super) fn handle(&self) -> Handle {
        Handle::new(Arc::clone(&self.shared))
    }

    /// Counts a call as open, unless recording it could go on for ever.
    #[inline]
    pub(super) fn admit(&self) -> bool {
        self.shared.opened.fetch_add(1, Relaxed);
        let looping = reentry::is_looping();
        if looping {
            self.shared.failed.fetch_add(1, Relaxed);
            let message = "a sink makes a tool call for the record of a sink's own tool call; that \
                           call is not recorded, as it would never end";
            self.reporter().report(&Error::new(ErrorKind::Sink, message));
        }
        !looping
    }

    #[inline]
    pub(super) fn deliver(&self, record: &Record, line: &str) {
        if reentry::is_inside() {
            let (delivery, record, line) = (self.clone(), record.clone(), line.to_owned());
            if !reentry::defer(Box::new(move || delivery.write(&record, &line))) {
                self.shared.failed.fetch_add(1, Relaxed);
                let message =
                    "a call closed inside a sink while its thread was ending, and has no record";
                self.reporter().report(&Error::new(ErrorKind::Sink, message));
            }
            return;
        }
        reentry::guard(|| self.write(record, line));
    }

    fn write(&self, record: &Record, line: &str) {
        let mut errors = Vec::new();
        for outlet in &self.outlets {
            if let Err(error) = outlet.write(record, line) {
                errors.push(error);
            }
        }
        let counter = if errors.is_empty() { &self.shared.written } else { &self.shared.failed };
        counter.fetch_add(1, Relaxed);
        errors.iter().for_each(|error| self.reporter().report(error));
    }
}
