//! What only this process knows: the order of its calls, and which results have reached a caller.
//!
//! Whatever it forgets makes the guard stop a repeat that it might have let through, and never the
//! other way round.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::claims::Position;
use crate::faults::unwind::lock;

const MOST_ENTRIES: usize = 10_000;
const MOST_HELD_BYTES: usize = 128 << 20;

/// Puts this process's events in order. 0 is before them all.
pub(super) type Tick = u64;

#[derive(Default)]
pub(super) struct Memory(Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    now: Tick,
    /// By key.
    pub(super) calls: HashMap<String, Entry>,
    pub(super) scopes: HashMap<String, Scope>,
}

#[derive(Default)]
pub(super) struct Entry {
    /// How many are asking for this call now.
    pub(super) askers: usize,
    pub(super) last: Option<Made>,
}

/// A call that this process made.
pub(super) struct Made {
    pub(super) position: Position,
    pub(super) nulls: u64,
    pub(super) ended: Option<Tick>,
    /// When a caller was last given what came of it.
    pub(super) told: Option<Tick>,
    pub(super) held: Option<Arc<Held>>,
}

/// What a call gave, for a caller that has yet to get it.
pub(super) enum Held {
    Json(String),
    Error(String),
}

#[derive(Default)]
pub(super) struct Scope {
    /// When the last call that may act began.
    pub(super) acted: Tick,
    pub(super) open_questions: usize,
    pub(super) answered: Tick,
    pub(super) declined: Tick,
}

impl Memory {
    /// With a tick that is later than any other.
    pub(super) fn lock(&self) -> (MutexGuard<'_, State>, Tick) {
        let mut state = lock(&self.0);
        state.now += 1;
        let now = state.now;
        (state, now)
    }
}

impl State {
    pub(super) fn scope(&mut self, name: &str) -> &mut Scope {
        self.scopes.entry(name.to_owned()).or_default()
    }

    pub(super) fn made(&mut self, key: &str) -> Option<&mut Made> {
        self.calls.get_mut(key)?.last.as_mut()
    }

    pub(super) fn forget_if_full(&mut self) {
        forget_older_half(&mut self.calls, |entry| match entry.askers {
            0 => entry.last.as_ref().and_then(|made| made.ended).unwrap_or(0),
            _ => Tick::MAX,
        });
        forget_older_half(&mut self.scopes, |scope| match scope.open_questions {
            0 => scope.acted.max(scope.answered),
            _ => Tick::MAX,
        });
    }

    /// Lets go of the oldest results, until the rest are within the bound.
    pub(super) fn limit_held(&mut self) {
        let calls = self.calls.values_mut().filter_map(|entry| entry.last.as_mut());
        let mut holding = Vec::from_iter(calls.filter(|made| made.held.is_some()));
        holding.sort_by_key(|made| made.ended);
        let mut room = MOST_HELD_BYTES;
        for made in holding.into_iter().rev() {
            let bytes =
                made.held.as_deref().map_or(0, |(Held::Json(it) | Held::Error(it))| it.len());
            match room.checked_sub(bytes) {
                Some(rest) => room = rest,
                None => made.held = None,
            }
        }
    }
}

fn forget_older_half<T>(all: &mut HashMap<String, T>, last_use: impl Fn(&T) -> Tick) {
    if all.len() > MOST_ENTRIES {
        let mut ticks = Vec::from_iter(all.values().map(&last_use));
        let (_, &mut middle, _) = ticks.select_nth_unstable(all.len() / 2);
        all.retain(|_, one| last_use(one) >= middle.max(1));
    }
}

/// A question to a person, until it is dropped.
pub(super) struct OpenQuestion<'a> {
    memory: &'a Memory,
    scope: String,
    pub(super) is_declined: bool,
}

impl<'a> OpenQuestion<'a> {
    pub(super) fn new(memory: &'a Memory, scope: String) -> Self {
        memory.lock().0.scope(&scope).open_questions += 1;
        Self { memory, scope, is_declined: false }
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        let (mut state, now) = self.memory.lock();
        let scope = state.scope(&self.scope);
        scope.open_questions -= 1;
        scope.answered = now;
        if self.is_declined {
            scope.declined = now;
        }
    }
}
