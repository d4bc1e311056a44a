//! Says what went wrong, to the service's handler or to standard error.

use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::faults::unwind::{contain, lock};
use crate::{Error, ErrorKind};

const QUIET_PERIOD: Duration = Duration::from_secs(10);

pub(crate) type Handler = Arc<dyn Fn(&Error) + Send + Sync>;

thread_local! {
    static IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub(crate) struct Reporter {
    handler: Mutex<Option<Handler>>,
    reported: AtomicU64,
    printed: Mutex<Vec<Printed>>,
    detached: Mutex<Vec<JoinHandle<()>>>,
}

/// When an error of one kind was last printed, and how many were held back since.
struct Printed {
    kind: ErrorKind,
    at: Instant,
    held_back: u64,
}

impl Reporter {
    pub(crate) fn set_handler(&self, handler: Handler) {
        *lock(&self.handler) = Some(handler);
    }

    pub(crate) fn count(&self) -> u64 {
        self.reported.load(Relaxed)
    }

    /// The caller holds no lock: the handler is the service's code.
    pub(crate) fn report(&self, error: &Error) {
        if !self.handle(error) {
            self.print(error);
        }
    }

    /// For a loss, which is said only once and so is never held back.
    pub(crate) fn report_always(&self, error: &Error) {
        if !self.handle(error) {
            say(format_args!("{error}"));
        }
    }

    /// Counts the error, and says whether a handler took it.
    fn handle(&self, error: &Error) -> bool {
        self.reported.fetch_add(1, Relaxed);
        let handler = lock(&self.handler).clone();
        handler.is_some_and(|handler| {
            // A handler that causes an error of its own would otherwise be called for ever.
            if IN_HANDLER.replace(true) {
                return false;
            }
            let returned = contain(|| handler(error)).is_ok();
            IN_HANDLER.set(false);
            returned
        })
    }

    /// Reports from under tracing's callsite lock, where a handler that logs would deadlock.
    pub(crate) fn report_detached(self: &Arc<Self>, error: Error) {
        if lock(&self.handler).is_none() {
            return self.report(&error);
        }
        let copy = error.clone();
        if !self.check_detached(move || Some(copy)) {
            self.print(&error);
        }
    }

    /// Runs a check on a thread of its own, and reports what it finds. False if there is no thread.
    pub(crate) fn check_detached(
        self: &Arc<Self>,
        check: impl FnOnce() -> Option<Error> + Send + 'static,
    ) -> bool {
        let reporter = Arc::clone(self);
        let thread = std::thread::Builder::new()
            .spawn(move || check().iter().for_each(|error| reporter.report(error)));
        let mut detached = lock(&self.detached);
        detached.retain(|thread| !thread.is_finished());
        thread.map(|thread| detached.push(thread)).is_ok()
    }

    /// Says all that has not been said yet.
    pub(crate) fn flush(&self) {
        if !IN_HANDLER.get() {
            let detached = std::mem::take(&mut *lock(&self.detached));
            detached.into_iter().for_each(|thread| drop(thread.join()));
        }
        let held_back: u64 =
            lock(&self.printed).iter_mut().map(|last| std::mem::take(&mut last.held_back)).sum();
        if held_back > 0 {
            say(format_args!("{held_back} more errors were not shown"));
        }
    }

    fn print(&self, error: &Error) {
        match self.admit(error.kind()) {
            Some(0) => say(format_args!("{error}")),
            Some(held_back) => say(format_args!("{error} ({held_back} more were not shown)")),
            None => {}
        }
    }

    /// If an error of this kind may be printed now, the number held back before it.
    fn admit(&self, kind: ErrorKind) -> Option<u64> {
        // Each of these is raised only once, and each needs its own fix.
        if kind == ErrorKind::Setup {
            return Some(0);
        }
        let mut printed = lock(&self.printed);
        let Some(last) = printed.iter_mut().find(|last| last.kind == kind) else {
            printed.push(Printed { kind, at: Instant::now(), held_back: 0 });
            return Some(0);
        };
        if last.at.elapsed() < QUIET_PERIOD {
            last.held_back += 1;
            return None;
        }
        last.at = Instant::now();
        Some(std::mem::take(&mut last.held_back))
    }
}

fn say(message: std::fmt::Arguments<'_>) {
    let mut line = String::from("tracing-tool-audit: ");
    for c in message.to_string().chars() {
        if c.is_control() { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line.push('\n');
    // Not `eprintln!`, which panics when standard error is closed.
    let _ = std::io::stderr().write_all(line.as_bytes());
}
