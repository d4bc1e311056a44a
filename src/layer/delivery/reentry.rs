//! A sink may itself make a tool call. Its record waits until the sink has returned, so that a
//! sink is never entered twice on one thread and cannot deadlock on its own lock.

use std::cell::{Cell, RefCell};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Outside,
    Inside,
    /// Inside, and some record is waiting.
    Owing,
    /// Writing the records that waited.
    Paying,
}

type Deferred = Box<dyn FnOnce()>;

thread_local! {
    // Apart from the queue, so that it has no destructor and works while the thread ends.
    static STATE: Cell<State> = const { Cell::new(State::Outside) };
    static WAITING: RefCell<Vec<Deferred>> = const { RefCell::new(Vec::new()) };
}

#[inline]
pub(super) fn is_inside() -> bool {
    STATE.get() != State::Outside
}

/// Whether a call opened now would come from writing the record of a sink's own call.
#[inline]
pub(super) fn is_looping() -> bool {
    STATE.get() == State::Paying
}

/// Runs `write` when the thread has left its sink. False if the thread is too far gone for that.
pub(super) fn defer(write: Deferred) -> bool {
    if STATE.get() == State::Inside {
        STATE.set(State::Owing);
    }
    WAITING.try_with(|waiting| waiting.borrow_mut().push(write)).is_ok()
}

/// Runs `call_sinks`, which does not unwind, and then whatever it deferred.
#[inline]
pub(super) fn guard<T>(call_sinks: impl FnOnce() -> T) -> T {
    STATE.set(State::Inside);
    let result = call_sinks();
    if STATE.get() == State::Owing {
        pay();
    }
    STATE.set(State::Outside);
    result
}

#[cold]
fn pay() {
    STATE.set(State::Paying);
    while let Some(batch) = WAITING.try_with(RefCell::take).ok().filter(|batch| !batch.is_empty()) {
        batch.into_iter().for_each(|write| write());
    }
}
