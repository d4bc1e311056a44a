//! Handles a sink that itself opens spans or makes tool calls. The closing of those spans and the
//! writing of those records are deferred until the sink has returned.
//!
//! Records wait so that a sink is never entered twice on one thread, where it could deadlock on its
//! own lock. Spans wait because the registry never frees one that closes during another's close,
//! and so never closes its parent, which may be a tool call.

use std::cell::{Cell, RefCell};
use std::sync::mpsc;
use std::time::Duration;

use tracing::{Dispatch, Id};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Outside,
    Inside,
    /// Inside, and a record or a span has been deferred.
    HasDeferred,
    /// Writing the deferred records and closing the deferred spans.
    RunningDeferred,
}

type Write = Box<dyn FnOnce() + Send>;

/// One more reference to a span.
struct HeldSpan(Dispatch, Id);

impl Drop for HeldSpan {
    fn drop(&mut self) {
        // The registry lets go of a span's parent through the default subscriber.
        tracing::dispatcher::with_default(&self.0, || self.0.try_close(self.1.clone()));
    }
}

thread_local! {
    // Apart from the queues, so that it has no destructor and works while the thread ends.
    static STATE: Cell<State> = const { Cell::new(State::Outside) };
    static WRITES: RefCell<Vec<Write>> = const { RefCell::new(Vec::new()) };
    static SPANS: RefCell<Vec<HeldSpan>> = const { RefCell::new(Vec::new()) };
}

#[inline]
pub(crate) fn is_inside() -> bool {
    STATE.get() != State::Outside
}

/// Whether a call opened now would come from writing the record of a sink's own call.
#[inline]
pub(super) fn is_looping() -> bool {
    STATE.get() == State::RunningDeferred
}

/// Runs `write` when the thread has left its sink. False if the thread is too far gone for that.
pub(super) fn defer(write: Write) -> bool {
    note_deferred();
    WRITES.try_with(|writes| writes.borrow_mut().push(write)).is_ok()
}

/// Keeps a span that was opened inside a sink from closing there.
#[cold]
pub(crate) fn hold(dispatch: Dispatch, id: &Id) {
    note_deferred();
    let id = dispatch.clone_span(id);
    let held = HeldSpan(dispatch, id);
    let _ = SPANS.try_with(|spans| spans.borrow_mut().push(held));
}

/// Runs the service's code, which must not unwind, and then whatever was deferred meanwhile.
#[inline]
pub(crate) fn guard<T>(code: impl FnOnce() -> T) -> T {
    if is_inside() {
        return code();
    }
    STATE.set(State::Inside);
    let result = code();
    if STATE.get() == State::HasDeferred {
        run_deferred();
    }
    STATE.set(State::Outside);
    result
}

fn note_deferred() {
    if STATE.get() == State::Inside {
        STATE.set(State::HasDeferred);
    }
}

#[cold]
fn run_deferred() {
    STATE.set(State::RunningDeferred);
    loop {
        let mut writes = release(SPANS.try_with(RefCell::take).unwrap_or_default());
        writes.extend(WRITES.try_with(RefCell::take).unwrap_or_default());
        if writes.is_empty() {
            return;
        }
        writes.into_iter().for_each(|write| write());
    }
}

/// Lets go of spans on a thread that is not closing one, and gives the records that this makes due.
fn release(spans: Vec<HeldSpan>) -> Vec<Write> {
    if spans.is_empty() {
        return Vec::new();
    }
    let (hand_back, due) = mpsc::sync_channel(0);
    let _ = std::thread::Builder::new().spawn(move || {
        STATE.set(State::RunningDeferred);
        drop(spans);
        if let Err(unclaimed) = hand_back.send(WRITES.take()) {
            WRITES.set(unclaimed.0);
            run_deferred();
        }
    });
    // Another layer may log the close, and need a lock that this thread's caller holds.
    due.recv_timeout(Duration::from_millis(500)).unwrap_or_default()
}
