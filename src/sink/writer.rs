use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing_subscriber::fmt::MakeWriter;

/// Takes records that are already encoded.
pub(crate) trait LineWriter: Send + Sync {
    fn write_line(&self, line: &str) -> io::Result<()>;
}

/// Writes each line in one `write_all`, and flushes it so that no guard has to outlive the call.
///
/// It takes no lock of its own, which would deadlock with a thread that closes a span while it
/// holds standard output's.
pub(crate) struct Lines<W> {
    make_writer: W,
    /// A write failed, and may have left half a line.
    torn: AtomicBool,
}

impl<W> Lines<W> {
    pub(crate) fn new(make_writer: W) -> Self {
        Self { make_writer, torn: AtomicBool::new(false) }
    }
}

impl<W: for<'a> MakeWriter<'a> + Send + Sync> LineWriter for Lines<W> {
    fn write_line(&self, line: &str) -> io::Result<()> {
        let mut writer = self.make_writer.make_writer();
        let written = if self.torn.load(Relaxed) && self.torn.swap(false, Relaxed) {
            writer.write_all(format!("\n{line}").as_bytes())
        } else {
            writer.write_all(line.as_bytes())
        };
        written.inspect_err(|_| self.torn.store(true, Relaxed))?;
        writer.flush()
    }
}
