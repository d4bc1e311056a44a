//! Writes records' lines to a `MakeWriter`, such as standard output or a file.

use std::any::{Any, type_name};
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tracing_subscriber::fmt::MakeWriter;

/// How long a line waits for room in a pipe that does not block.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(1);

/// Takes records that are already encoded.
pub(crate) trait LineWriter: Send + Sync {
    fn write_line(&self, line: &str) -> io::Result<()>;
}

/// Writes each line in one piece, and flushes it so that no guard has to outlive the call.
pub(crate) fn lines<W>(make_writer: W) -> Box<dyn LineWriter>
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    // A pipe may take a line in parts, and these two would let other threads write in between.
    match make_writer.type_id() {
        chosen if chosen == io::stdout.type_id() => Box::new(Lines::new(|| io::stdout().lock())),
        chosen if chosen == io::stderr.type_id() => Box::new(Lines::new(|| io::stderr().lock())),
        _ => Box::new(Lines::new(make_writer)),
    }
}

/// Whether `W` throws away what has no level, as a record has none. It does so without an error, and
/// its parts are private, so only its name tells.
pub(crate) fn needs_a_level<W: for<'a> MakeWriter<'a> + 'static>() -> bool {
    let has_levels =
        ["WithMaxLevel", "WithMinLevel"].iter().any(|it| type_name::<W>().contains(it));
    has_levels && type_name::<<W as MakeWriter<'_>>::Writer>().contains(type_name::<io::Sink>())
}

/// It takes no lock of its own, which would deadlock with a thread that closes a span while it
/// holds standard output's.
struct Lines<W> {
    make_writer: W,
    /// A write failed, and may have left half a line.
    torn: AtomicBool,
    /// The last wait was in vain, so nobody waits until a line has gone through.
    stalled: AtomicBool,
}

impl<W> Lines<W> {
    fn new(make_writer: W) -> Self {
        Self { make_writer, torn: AtomicBool::new(false), stalled: AtomicBool::new(false) }
    }

    /// Not `write_all`, which does not say how far it came before the pipe was full.
    fn write_whole(&self, writer: &mut impl Write, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.patiently(|| writer.write(bytes))? {
                0 => return Err(ErrorKind::WriteZero.into()),
                written => bytes = &bytes[written..],
            }
        }
        Ok(())
    }

    #[inline]
    fn patiently<T>(&self, mut step: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        let mut since = None;
        loop {
            match step() {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let waited = since.get_or_insert_with(Instant::now).elapsed();
                    if self.stalled.load(Relaxed) || waited > PATIENCE {
                        self.stalled.store(true, Relaxed);
                        return Err(error);
                    }
                    std::thread::sleep(PAUSE);
                }
                result => return result,
            }
        }
    }
}

impl<W: for<'a> MakeWriter<'a> + Send + Sync> LineWriter for Lines<W> {
    fn write_line(&self, line: &str) -> io::Result<()> {
        let mut writer = self.make_writer.make_writer();
        let written = if self.torn.load(Relaxed) && self.torn.swap(false, Relaxed) {
            self.write_whole(&mut writer, format!("\n{line}").as_bytes())
        } else {
            self.write_whole(&mut writer, line.as_bytes())
        };
        written.inspect_err(|_| self.torn.store(true, Relaxed))?;
        self.patiently(|| writer.flush())?;
        if self.stalled.load(Relaxed) {
            self.stalled.store(false, Relaxed);
        }
        Ok(())
    }
}
