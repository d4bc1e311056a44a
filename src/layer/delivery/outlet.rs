use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::sink::LineWriter;
use crate::unwind::{contain, lock};
use crate::{Error, Record, Sink};

pub(crate) enum Output {
    Writer(Box<dyn LineWriter>),
    Sink(Box<dyn Sink>),
}

/// An output, and how it last fared.
pub(super) struct Outlet {
    output: Output,
    failing: AtomicBool,
    failure: Mutex<Option<Failure>>,
}

#[derive(Clone)]
struct Failure {
    error: Error,
    /// Kept to try again with: a service that stops acting while it cannot record would never
    /// learn that the output is back.
    record: Option<Record>,
}

impl Outlet {
    pub(super) fn new(output: Output) -> Self {
        Self { output, failing: AtomicBool::new(false), failure: Mutex::new(None) }
    }

    #[inline]
    pub(super) fn write(&self, record: &Record, line: &str) -> Result<(), Error> {
        let result = guarded(|| match &self.output {
            Output::Writer(writer) => writer.write_line(line),
            Output::Sink(sink) => sink.write(record),
        });
        match result {
            Ok(()) => {
                self.recover();
                Ok(())
            }
            Err(cause) => {
                let (id, tool) =
                    (record.record_id().unwrap_or("?"), record.tool().unwrap_or("no tool"));
                let error = Error::sink(format_args!("write the record {id} ({tool})"), &cause);
                Err(self.fail(error, Some(record.clone())))
            }
        }
    }

    pub(super) fn flush(&self) -> Result<(), Error> {
        let unwritten = lock(&self.failure).as_ref().and_then(|failure| failure.record.clone());
        if let Some(record) = unwritten {
            self.write(&record, &format!("{record}\n"))?;
        }
        if let Output::Sink(sink) = &self.output {
            guarded(|| sink.flush()).map_err(|cause| {
                self.fail(Error::sink(format_args!("flush a sink"), &cause), None)
            })?;
        }
        self.recover();
        Ok(())
    }

    pub(super) fn health(&self) -> Result<(), Error> {
        lock(&self.failure).as_ref().map_or(Ok(()), |failure| Err(failure.error.clone()))
    }

    #[inline]
    fn recover(&self) {
        if self.failing.load(Relaxed) {
            let mut failure = lock(&self.failure);
            self.failing.store(false, Relaxed);
            *failure = None;
        }
    }

    #[cold]
    fn fail(&self, error: Error, record: Option<Record>) -> Error {
        let mut failure = lock(&self.failure);
        self.failing.store(true, Relaxed);
        *failure = Some(Failure { error: error.clone(), record });
        error
    }
}

#[inline]
fn guarded(call: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    contain(call)
        .unwrap_or_else(|panic| Err(io::Error::other(format!("the sink panicked: {panic}"))))
}
