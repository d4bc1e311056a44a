//! Our own lines on standard error. The server shares that pipe and may fill it, so they are written
//! by a thread that nothing waits for.

use std::io::Write;
use std::sync::LazyLock;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use crate::command::text::visible;

const MOST_WAITING: usize = 256;
const TO_FLUSH: Duration = Duration::from_millis(200);

/// A line, and a sender that is dropped once that is written.
type Job = (String, Option<SyncSender<()>>);

static WRITER: LazyLock<SyncSender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::sync_channel::<Job>(MOST_WAITING);
    std::thread::spawn(move || {
        for (line, _written) in jobs {
            _ = std::io::stderr().write_all(line.as_bytes());
        }
    });
    sender
});

pub(super) fn note(message: &str) {
    print(format!("tool-audit: {}", visible(message)));
}

pub(super) fn print(line: String) {
    _ = WRITER.try_send((line + "\n", None));
}

pub(super) fn flush() {
    let (written, is_written) = mpsc::sync_channel(0);
    _ = WRITER.try_send((String::new(), Some(written)));
    _ = is_written.recv_timeout(TO_FLUSH);
}
