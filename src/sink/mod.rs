//! Places that records go.

mod memory;
mod writer;

use std::io;
use std::sync::Arc;

pub use memory::MemorySink;
pub(crate) use writer::{LineWriter, lines, needs_a_level};

use crate::Record;

/// A place of your own for records to go.
///
/// The layer calls it on the thread that closes the span, so a slow sink slows the call. An error
/// or a panic is counted and reported, and the other sinks still get the record. A sink may log,
/// open spans and make tool calls, though a record for which it opens a span costs a short-lived thread.
///
/// ```
/// use tracing_tool_audit::{Effect, Record, Sink};
///
/// struct Pager;
///
/// impl Sink for Pager {
///     fn write(&self, record: &Record) -> std::io::Result<()> {
///         if record.effect() == Effect::Unknown {
///             eprintln!("please check {record}");
///         }
///         Ok(())
///     }
/// }
///
/// let layer = tracing_tool_audit::layer().with_sink(Pager);
/// ```
pub trait Sink: Send + Sync + 'static {
    /// Takes the record of a call that has closed.
    fn write(&self, record: &Record) -> io::Result<()>;

    /// Hands on whatever is buffered. [`Handle::flush`](crate::Handle::flush) calls it.
    fn flush(&self) -> io::Result<()> {
        Ok(())
    }
}

macro_rules! forward_through {
    ($($pointer:ident),*) => {$(
        impl<S: Sink + ?Sized> Sink for $pointer<S> {
            fn write(&self, record: &Record) -> io::Result<()> {
                (**self).write(record)
            }

            fn flush(&self) -> io::Result<()> {
                (**self).flush()
            }
        }
    )*};
}

forward_through!(Arc, Box);
