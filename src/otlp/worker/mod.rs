//! The forwarder's thread: takes a turn, delivers batch by batch, and decides when to try again.

mod control;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

pub(super) use control::Control;

use super::message;
use super::outbox::{Batch, Outbox, Turn};
use super::transport::{Answer, Transport};
use crate::reporter::Reporter;
use crate::unwind::contain;
use crate::{Error, ErrorKind};

/// How often an idle forwarder looks for new records.
const POLL: Duration = Duration::from_secs(1);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(10);
const MAX_THROTTLE: Duration = Duration::from_hours(1);
const MAX_BATCH_RECORDS: usize = 1024;
/// When more batches than this are refused in a row, the fault is not in the records.
const MAX_REFUSALS: u32 = 3;

struct Worker {
    control: Arc<Control>,
    transport: Transport,
    resource: BTreeMap<String, String>,
    reporter: Reporter,
    max_records: usize,
    backoff: Duration,
    refusals: u32,
    total_set_aside: u64,
}

/// Why a turn ended with records still to deliver.
enum Halt {
    /// Nothing is wrong: another forwarder has the turn, or this one has to stop or begin anew.
    NotNow,
    /// It may pass, after the time that the Collector asked for.
    Passing(Error, Duration),
    /// Somebody has to mend something, so a flush need not wait.
    Lasting(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

pub(super) fn spawn(
    outbox: Outbox,
    transport: Transport,
    resource: BTreeMap<String, String>,
    reporter: Reporter,
) -> Result<Arc<Control>, Error> {
    let control = Arc::new(Control::new());
    let mut worker = Worker {
        control: Arc::clone(&control),
        transport,
        resource,
        reporter,
        max_records: MAX_BATCH_RECORDS,
        backoff: FIRST_BACKOFF,
        refusals: 0,
        total_set_aside: outbox.total_set_aside()?,
    };
    let thread = std::thread::Builder::new()
        .name("tool-audit-forwarder".into())
        .spawn(move || worker.run(&outbox));
    thread.map_err(|error| {
        Error::new(ErrorKind::Setup, format!("cannot start the forwarder's thread: {error}"))
    })?;
    Ok(control)
}

impl Worker {
    fn run(&mut self, outbox: &Outbox) {
        while !self.control.is_stopped() {
            let asked = self.control.update(|state| state.asked);
            let (failure, throttle, answers) = match contain(|| self.turn(outbox))
                .unwrap_or_else(|panic| Err(self.error(&panic).into()))
            {
                Ok(()) => (None, Duration::ZERO, true),
                Err(Halt::Passing(error, throttle)) => (Some(error), throttle, false),
                Err(Halt::Lasting(error)) => (Some(error), Duration::ZERO, true),
                Err(Halt::NotNow) => {
                    self.control.sleep(FIRST_BACKOFF, |_| false);
                    continue;
                }
            };
            failure.iter().for_each(|error| self.reporter.report(error));
            let pause = if failure.is_some() { self.next_backoff() } else { POLL };
            self.control.update(|state| {
                state.counters.retries += u64::from(failure.is_some());
                state.failure = failure;
                state.answered = if answers { asked } else { state.answered };
            });
            // A new flush cuts our own pause short, and never the one that the Collector asked for.
            self.control.sleep(throttle.min(MAX_THROTTLE), |_| false);
            self.control.sleep(pause.saturating_sub(throttle), |state| state.asked > asked);
        }
        self.reporter.flush();
    }

    /// Doubles each time, with jitter so that a fleet does not come back in step.
    fn next_backoff(&mut self) -> Duration {
        let backoff = self.backoff;
        self.backoff = (backoff * 2).min(MAX_BACKOFF);
        backoff / 2 + backoff / 512 * (RandomState::new().hash_one(()) % 256) as u32
    }

    fn turn(&mut self, outbox: &Outbox) -> Result<(), Halt> {
        let mut turn = outbox.take_turn()?.ok_or(Halt::NotNow)?;
        let mut next = prepare(&mut turn, &self.resource, self.max_records);
        while let Some((batch, request)) = next.take() {
            if self.control.is_stopped() {
                return Err(Halt::NotNow);
            }
            // The next request is made while the Collector works on this one.
            let (answer, prepared) = std::thread::scope(|scope| {
                let ahead = std::thread::Builder::new()
                    .spawn_scoped(scope, || prepare(&mut turn, &self.resource, self.max_records));
                let answer = match batch.records.len() {
                    0 => Answer::Accepted { rejected: 0, why: String::new() },
                    _ => self.transport.send(request),
                };
                (answer, ahead.ok().map(|thread| thread.join()))
            });
            let max_records = self.max_records;
            self.settle(outbox, &mut turn, batch, answer)?;
            next = match prepared {
                Some(Ok(prepared)) if self.max_records == max_records => prepared,
                // What was read ahead is of no use, so a new turn begins at the cursor.
                _ => return Err(Halt::NotNow),
            };
        }
        // Caught up, so the records that needed smaller batches are behind us.
        self.max_records = MAX_BATCH_RECORDS;
        // From the cursor, since another forwarder's turn may have set them aside.
        let total = outbox.total_set_aside()?;
        if total > std::mem::replace(&mut self.total_set_aside, total) {
            let message = format!(
                "{total} records in all were not delivered, and are kept in {}",
                outbox.set_aside.display()
            );
            self.control
                .update(|state| state.refusal = Some(Error::new(ErrorKind::Delivery, message)));
        }
        turn.obstacles.pop().map_or(Ok(()), |obstacle| Err(obstacle.into()))
    }

    /// Does with a batch what the Collector's answer calls for.
    fn settle(
        &mut self,
        outbox: &Outbox,
        turn: &mut Turn<'_>,
        batch: Batch,
        answer: Answer,
    ) -> Result<(), Halt> {
        let sent = batch.records.len() as u64;
        let waiting = |why: String| self.error(&why).and("the records wait in the journal");
        let (rejected, why) = match answer {
            Answer::Accepted { rejected, why } => {
                self.refusals = 0;
                (rejected.min(sent), why)
            }
            Answer::TooLarge(_) if sent > 1 => {
                self.max_records = batch.records.len() / 2;
                return Err(Halt::NotNow);
            }
            Answer::TooLarge(why) => {
                // It was this one record, and not the size of the batches.
                self.max_records = MAX_BATCH_RECORDS;
                (sent, why)
            }
            Answer::Refused(why) if self.refusals == MAX_REFUSALS => {
                return Err(Halt::Lasting(waiting(format!(
                    "{why}, as it did for the last {MAX_REFUSALS} batches"
                ))));
            }
            Answer::Refused(why) => {
                self.refusals += 1;
                (sent, why)
            }
            Answer::Retry { why, after } => return Err(Halt::Passing(waiting(why), after)),
            Answer::Misdirected(why) => return Err(Halt::Lasting(waiting(why))),
        };

        let kept_in = outbox.set_aside.display();
        if rejected > 0 {
            // A partial success does not say which records it rejects, so all of them are kept.
            turn.set_aside(&batch.lines, rejected)?;
            let fate = format!(
                "{rejected} of {sent} records were refused for good, and the batch is set aside in {kept_in}"
            );
            self.reporter.report(&self.error(&why).and(&fate));
        } else if !why.is_empty() {
            let warning = format!("{} accepted the records, and warns: {why}", self.transport);
            self.reporter.report(&Error::new(ErrorKind::Delivery, warning));
        }
        let damaged = memchr::memchr_iter(b'\n', &batch.damaged).count() as u64;
        if damaged > 0 {
            turn.set_aside(&batch.damaged, damaged)?;
            let message = format!(
                "{damaged} lines of the journal are no records, and are set aside in {kept_in}"
            );
            self.reporter.report(&Error::new(ErrorKind::Journal, message));
        }
        turn.commit(batch)?;
        self.backoff = FIRST_BACKOFF;
        self.control.update(|state| {
            state.counters.delivered += sent - rejected;
            state.counters.set_aside += rejected + damaged;
        });
        Ok(())
    }

    fn error(&self, why: &str) -> Error {
        Error::new(ErrorKind::Delivery, format!("cannot deliver to {}: {why}", self.transport))
    }
}

/// The next batch, and its request.
fn prepare(
    turn: &mut Turn<'_>,
    resource: &BTreeMap<String, String>,
    max_records: usize,
) -> Option<(Batch, Vec<u8>)> {
    let batch = turn.next_batch(max_records)?;
    let request = message::request(resource, &batch.records);
    Some((batch, request))
}
