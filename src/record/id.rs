//! Makes record ids, and splits one into its writer and its sequence number.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, RandomState};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

/// Changes in the child of each `fork`, which would otherwise hand out its parent's ids.
static PROCESS: AtomicU64 = AtomicU64::new(0);

/// Hands out record ids: a random writer id, a dash, and a sequence number counted from 1.
///
/// After a `fork`, the child counts on under a writer id of its own.
#[derive(Debug)]
pub(crate) struct Ids {
    writer: String,
    /// [`PROCESS`] when `writer` was drawn.
    process: u64,
    last: AtomicU64,
}

impl Ids {
    pub(crate) fn new() -> Self {
        #[cfg(unix)]
        watch_forks();
        // The system seeds `RandomState`; the rest tells apart processes forked from one.
        let random = RandomState::new().hash_one((SystemTime::now(), std::process::id()));
        let writer = format!("{random:016x}");
        Self { writer, process: PROCESS.load(Relaxed), last: AtomicU64::new(0) }
    }

    pub(crate) fn writer(&self) -> &str {
        &self.writer
    }

    pub(crate) fn write_next(&self, out: &mut String) {
        match PROCESS.load(Relaxed) {
            process if process == self.process => out.push_str(&self.writer),
            forked => out.push_str(&format!("{:016x}", hash((&self.writer, forked)))),
        }
        out.push('-');
        out.push_str(itoa::Buffer::new().format(self.last.fetch_add(1, Relaxed) + 1));
    }
}

/// Asking for the pid at each call would cost a system call, so the C library tells us instead.
#[cfg(unix)]
fn watch_forks() {
    extern "C" fn in_child() {
        // With the time, since pids are reused.
        PROCESS
            .store(hash((PROCESS.load(Relaxed), std::process::id(), SystemTime::now())), Relaxed);
    }
    static WATCHING: once_cell::sync::OnceCell<i32> = once_cell::sync::OnceCell::new();
    // SAFETY: `in_child` takes no lock and allocates nothing, as a forked child requires.
    WATCHING.get_or_init(|| unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// The writer and sequence number of an id in our form. Other ids, UUIDs for one, have neither.
pub(crate) fn split_id(id: &str) -> Option<(&str, u64)> {
    let (writer, sequence) = id.split_once('-')?;
    if sequence.starts_with(['0', '+']) {
        return None;
    }
    Some((writer, sequence.parse().ok()?))
}
