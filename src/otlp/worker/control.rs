//! The state that the forwarder's thread shares with the service: flushes, shutdown, counters and
//! health.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::faults::unwind::lock;
use crate::otlp::Counters;
use crate::{Error, ErrorKind};

pub(crate) struct Control {
    state: Mutex<State>,
    changed: Condvar,
}

/// Flushes are numbered. A turn answers those that were asked for before it began.
#[derive(Default)]
pub(super) struct State {
    pub(super) counters: Counters,
    pub(super) asked: u64,
    pub(super) answered: u64,
    pub(super) failure: Option<Error>,
    /// That records were set aside or missed, until a flush has said so.
    undelivered: Option<Error>,
    pub(super) stopped: bool,
}

impl Control {
    pub(super) fn new() -> Self {
        Self { state: Mutex::default(), changed: Condvar::new() }
    }

    /// With no thread behind it: every flush fails at once.
    pub(crate) fn unable_to_start(error: Error) -> Self {
        let control = Self::new();
        control.update(|state| (state.failure, state.answered) = (Some(error), u64::MAX));
        control
    }

    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut lock(&self.state));
        self.changed.notify_all();
        result
    }

    /// Sleeps for `time`, or until the forwarder is stopped or `wake` holds.
    pub(super) fn sleep(&self, time: Duration, wake: impl Fn(&State) -> bool) {
        let asleep = self
            .changed
            .wait_timeout_while(lock(&self.state), time, |state| !state.stopped && !wake(state));
        drop(asleep.unwrap_or_else(PoisonError::into_inner));
    }

    /// Makes the next flush that ends fail. The handler has heard of each case, and this of the last.
    pub(super) fn note_undelivered(&self, error: Error) {
        lock(&self.state).undelivered = Some(error);
    }

    pub(super) fn is_stopped(&self) -> bool {
        lock(&self.state).stopped
    }

    pub(crate) fn flush(&self, timeout: Duration) -> Result<(), Error> {
        let began = Instant::now();
        let number = self.update(|state| {
            state.asked += 1;
            state.asked
        });
        self.sleep(timeout, |state| state.answered >= number);
        let mut state = lock(&self.state);
        if state.answered >= number {
            return state.failure.clone().or_else(|| state.undelivered.take()).map_or(Ok(()), Err);
        }
        let unfinished = match state.stopped {
            true => "the forwarder has been shut down".to_owned(),
            false => format!("not every record was delivered within {:.1?}", began.elapsed()),
        };
        Err(match state.failure.clone() {
            Some(failure) => failure.and(&unfinished),
            None => Error::new(ErrorKind::Delivery, unfinished),
        })
    }

    pub(crate) fn stop(&self) {
        self.update(|state| state.stopped = true);
    }

    pub(crate) fn counters(&self) -> Counters {
        lock(&self.state).counters
    }

    pub(crate) fn health(&self) -> Result<(), Error> {
        lock(&self.state).failure.clone().map_or(Ok(()), Err)
    }
}
