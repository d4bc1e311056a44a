//! The rule for a repeat: what matters is whether its caller knows what became of the earlier call.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::memory::{Held, Made, Memory, Tick};
use crate::claims::{Course, LastCall, Position, Rule};
use crate::faults::unwind::lock;
use crate::record::REPEATABLE_KEY;
use crate::{Ending, Record};

/// An older call is no reason to stop one.
const WINDOW: Duration = Duration::from_mins(90);
/// A repeat that comes sooner was sent before its caller had read the answer.
const TIME_TO_READ: Duration = Duration::from_secs(1);

/// The outcome of a call that went on where its caller cannot see it, as after a lost connection.
pub(crate) const NO_ANSWER: &str = "no answer";

/// Whoever asks for a call.
pub(crate) trait Caller: Sync {
    /// Whether no reply would reach it any more. The call goes on, and a retry gets its result.
    fn has_given_up(&self) -> bool;

    /// Told whenever its call has to wait for an earlier one.
    fn has_to_wait(&self) {}
}

/// One that says only whether it has given up.
impl<F: Fn() -> bool + Sync> Caller for F {
    fn has_given_up(&self) -> bool {
        self()
    }
}

/// One caller's request for a call, until it has its reply.
pub(super) struct Turn<'a> {
    memory: &'a Memory,
    key: &'a str,
    nulls: u64,
    scope: &'a str,
    is_at_most_once: bool,
    caller: &'a dyn Caller,
    arrived: Tick,
    so_far: Mutex<SoFar>,
}

#[derive(Clone, Default)]
pub(super) struct SoFar {
    /// Of its own call.
    position: Option<Position>,
    has_waited: bool,
    timed_since: Tick,
    /// It was stopped because its caller has not had the earlier call's result.
    pub(super) is_unseen: bool,
    /// That result.
    pub(super) held: Option<Arc<Held>>,
    /// It was stopped, and is made if it is sent again.
    pub(super) is_repeat: bool,
}

impl Rule for Turn<'_> {
    fn course(&self, last: &LastCall) -> Course {
        let has_given_up = self.caller.has_given_up();
        let mut so_far = lock(&self.so_far);
        let (mut state, _) = self.memory.lock();
        let acted = state.scopes.get(self.scope).map_or(0, |scope| scope.acted);
        let own = state.made(self.key).filter(|made| made.position == last.position);
        let own = own.as_deref();

        // The store has a call's ending a moment before its result is held.
        if last.is_under_way || own.is_some_and(|made| made.ended.is_none()) {
            so_far.has_waited = true;
            self.caller.has_to_wait();
            return Course::Wait;
        }
        so_far.is_unseen = so_far.has_waited
            || own.is_some_and(|made| made.told.is_none() || made.ended > Some(self.arrived));
        so_far.held = own.filter(|_| so_far.is_unseen).and_then(|made| made.held.clone());

        let has_moved_on = own.and_then(|made| made.told).is_some_and(|told| told < acted);
        // Close, open, close: the first one's late result says nothing of how things are now.
        let is_overtaken =
            own.and_then(|made| made.ended).is_some_and(|ended| ended < acted.min(self.arrived));
        // Two calls that each clear another field have one key.
        let may_differ = own.is_some_and(|made| made.nulls != self.nulls);
        let insists = last.since_repeat >= Some(TIME_TO_READ);

        let course = match () {
            _ if self.is_at_most_once => Course::AsUsual,
            _ if last.age > Some(WINDOW) => Course::NewRound,
            _ if last.has_no_known_end => Course::AsUsual,
            _ if so_far.is_unseen && last.is_done && !is_overtaken && !may_differ => {
                Course::AsUsual
            }
            _ if !so_far.is_unseen && (has_moved_on || insists) => Course::NewRound,
            // An answer that nobody reads must not let the next retry through.
            _ if has_given_up => Course::AsUsual,
            _ => Course::Repeat,
        };
        so_far.is_repeat = matches!(course, Course::Repeat);
        course
    }

    fn lets_repeats_through(&self) -> bool {
        !self.is_at_most_once
    }

    fn begins(&self, position: Position) {
        lock(&self.so_far).position = Some(position);
        let (mut state, now) = self.memory.lock();
        state.scope(self.scope).acted = now;
        if let Some(entry) = state.calls.get_mut(self.key) {
            entry.last =
                Some(Made { position, nulls: self.nulls, ended: None, told: None, held: None });
        }
    }

    fn has_waited_for_a_person(&self) -> bool {
        let mut so_far = lock(&self.so_far);
        let (state, now) = self.memory.lock();
        let since = std::mem::replace(&mut so_far.timed_since, now);
        let scope = state.scopes.get(self.scope);
        scope.is_some_and(|scope| scope.open_questions > 0 || scope.answered > since)
    }

    fn is_answered(&self, record: &Record) -> bool {
        has_known_end(record.outcome().unwrap_or_default())
    }
}

/// For a call that returned.
pub(super) fn has_known_end(outcome: &str) -> bool {
    outcome != NO_ANSWER && outcome != Ending::timeout().outcome()
}

impl<'a> Turn<'a> {
    pub(super) fn new(
        memory: &'a Memory,
        key: &'a str,
        nulls: u64,
        scope: &'a str,
        is_at_most_once: bool,
        caller: &'a dyn Caller,
    ) -> Self {
        let (mut state, arrived) = memory.lock();
        state.calls.entry(key.to_owned()).or_default().askers += 1;
        state.forget_if_full();
        let so_far = Mutex::new(SoFar { timed_since: arrived, ..SoFar::default() });
        Self { memory, key, nulls, scope, is_at_most_once, caller, arrived, so_far }
    }

    pub(super) fn was_declined(&self) -> bool {
        self.memory.lock().0.scopes.get(self.scope).is_some_and(|it| it.declined > self.arrived)
    }

    /// Ends it with a reply. `result` is asked for only if another caller will need it.
    pub(super) fn end(self, result: impl FnOnce() -> Option<Held>) -> SoFar {
        let (so_far, has_given_up) = (lock(&self.so_far).clone(), self.caller.has_given_up());
        let (mut state, mut now) = self.memory.lock();
        let has_company = state.calls.get(self.key).is_some_and(|entry| entry.askers > 1);
        let mut held = None;
        if so_far.position.is_some() && (has_given_up || has_company) {
            // It is the service's code, and may take long.
            drop(state);
            held = result().map(Arc::new);
            (state, now) = self.memory.lock();
        }
        let Some(made) = state.made(self.key) else { return so_far };
        let is_own = Some(made.position) == so_far.position;
        if !has_given_up && (is_own || (so_far.is_unseen && made.ended.is_some())) {
            made.told = Some(now);
        }
        if is_own {
            made.ended = Some(now);
            made.held = held;
            if made.held.is_some() {
                state.limit_held();
            }
        }
        so_far
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let position = lock(&self.so_far).position;
        let (mut state, now) = self.memory.lock();
        let Some(entry) = state.calls.get_mut(self.key) else { return };
        entry.askers -= 1;
        if let Some(made) = &mut entry.last {
            if Some(made.position) == position {
                made.ended.get_or_insert(now);
            }
            if entry.askers == 0 && made.told.is_some() {
                made.held = None;
            }
        }
        // No later call has the key of a repeatable one.
        if entry.askers == 0 && (entry.last.is_none() || self.key.starts_with(REPEATABLE_KEY)) {
            state.calls.remove(self.key);
        }
    }
}
