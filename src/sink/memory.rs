//! A sink that keeps records in memory, for tests.

use std::io;
use std::sync::{Arc, Mutex};

use super::Sink;
use crate::Record;
use crate::faults::unwind::lock;

/// Keeps records in memory, for your tests. Clones share them.
///
/// ```
/// use tracing_subscriber::prelude::*;
/// use tracing_tool_audit::{MemorySink, tool_call};
///
/// let sink = MemorySink::new();
/// let layer = tracing_tool_audit::layer().with_sink(sink.clone());
/// let _guard = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
///
/// tool_call!(tool = "mail.send").record("outcome", "sent");
///
/// assert_eq!(sink.records()[0].outcome(), Some("sent"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct MemorySink(Arc<Mutex<Vec<Record>>>);

impl MemorySink {
    /// An empty sink.
    pub fn new() -> Self {
        Self::default()
    }

    /// The records so far, in the order in which their calls closed.
    pub fn records(&self) -> Vec<Record> {
        lock(&self.0).clone()
    }

    /// Like [`records`](Self::records), and leaves the sink empty.
    pub fn take(&self) -> Vec<Record> {
        std::mem::take(&mut lock(&self.0))
    }
}

impl Sink for MemorySink {
    fn write(&self, record: &Record) -> io::Result<()> {
        lock(&self.0).push(record.clone());
        Ok(())
    }
}
