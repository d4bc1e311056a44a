//! Catches panics in the service's code, and takes locks that a panic has poisoned.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs a user's code. A panic comes back as its message.
pub(crate) fn contain<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload| {
        if let Some(text) = payload.downcast_ref::<&str>() {
            return (*text).to_owned();
        }
        match payload.downcast::<String>() {
            Ok(text) => *text,
            Err(other) => {
                // An unknown payload's destructor may panic in its turn.
                std::mem::forget(other);
                "a panic with no message".to_owned()
            }
        }
    })
}

/// Locks whether or not a holder panicked: a record with a stale value beats no record.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
