//! What reading turns up.

use std::fmt;
use std::time::SystemTime;

use tracing_tool_audit::Record;

const BATCH: usize = 1024;
const MAX_NAMED_DAMAGE: usize = 1000;

pub(crate) struct Call {
    pub(crate) record: Record,
    pub(crate) is_open: bool,
}

/// All but the records.
#[derive(Default)]
pub(crate) struct Reading {
    /// Lines with no record in them.
    pub(crate) skipped: u64,
    pub(crate) damaged: u64,
    /// The first of the damaged lines.
    pub(crate) damage: Vec<Damage>,
    /// The writers that were running, each with the time at which its journal was opened.
    pub(crate) running: Vec<(String, SystemTime)>,
}

pub(crate) struct Damage {
    pub(crate) file: String,
    pub(crate) line: u64,
    pub(crate) why: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.why)
    }
}

/// Takes a full batch, and gives one to fill next.
pub(crate) type HandOn = Box<dyn FnMut(Vec<Call>) -> Vec<Call>>;

pub(crate) struct Found {
    reading: Reading,
    batch: Vec<Call>,
    hand_on: HandOn,
    /// Records and damaged lines so far.
    pub(super) count: u64,
}

impl Found {
    pub(crate) fn new(hand_on: HandOn) -> Self {
        Self { reading: Reading::default(), batch: Vec::new(), hand_on, count: 0 }
    }

    pub(super) fn call(&mut self, record: Record, is_open: bool) {
        self.count += 1;
        self.batch.push(Call { record, is_open });
        if self.batch.len() == BATCH {
            self.batch = (self.hand_on)(std::mem::take(&mut self.batch));
            self.batch.clear();
        }
    }

    pub(super) fn damage(&mut self, file: &str, line: u64, why: &dyn fmt::Display) {
        self.count += 1;
        self.reading.damaged += 1;
        if self.reading.damage.len() < MAX_NAMED_DAMAGE {
            self.reading.damage.push(Damage { file: file.to_owned(), line, why: why.to_string() });
        }
    }

    pub(super) fn skip(&mut self, lines: u64) {
        self.reading.skipped += lines;
    }

    pub(super) fn running(&mut self, writers: &[String], at: SystemTime) {
        self.reading.running.extend(writers.iter().map(|writer| (writer.clone(), at)));
    }

    pub(crate) fn finish(mut self) -> Reading {
        (self.hand_on)(self.batch);
        self.reading
    }
}
