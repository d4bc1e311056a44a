//! Reuses calls and their buffers, so that a busy thread records without allocating.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use super::Call;
use crate::Record;

const MAX_POOLED: usize = 16;
const MAX_POOLED_BYTES: usize = 8 * 1024;

pub(crate) type SharedCall = Arc<Mutex<Call>>;

thread_local! {
    static POOL: RefCell<Vec<SharedCall>> = const { RefCell::new(Vec::new()) };
}

/// A call with nothing recorded.
pub(crate) fn take() -> SharedCall {
    let pooled = POOL.try_with(|pool| pool.try_borrow_mut().ok()?.pop()).ok().flatten();
    pooled.unwrap_or_else(|| {
        Arc::new(Mutex::new(Call::new(Record::empty(), String::new(), Vec::new())))
    })
}

pub(crate) fn recycle(mut shared: SharedCall) {
    let Some(Ok(call)) = Arc::get_mut(&mut shared).map(Mutex::get_mut) else { return };
    if call.record.slots.capacity() + call.line.capacity() > MAX_POOLED_BYTES {
        return;
    }
    let mut slots = std::mem::take(&mut call.record.slots);
    slots.clear();
    *call = Call::new(
        Record::in_slots(slots),
        std::mem::take(&mut call.line),
        std::mem::take(&mut call.tickets),
    );
    let _ = POOL.try_with(|pool| {
        if let Ok(mut pool) = pool.try_borrow_mut()
            && pool.len() < MAX_POOLED
        {
            pool.push(shared);
        }
    });
}
