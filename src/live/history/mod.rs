//! Ask before acting.
//!
//! A claim decides and opens its call under one lock that all processes of a journal share. The
//! call is in the journal before that lock is let go, so the next claim finds it: open, closed or,
//! if its process has died, interrupted.

mod answers;
mod index;
mod question;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

pub use answers::{Claim, Earlier, Seen};
use tracing::Dispatch;

use self::index::{Found, Index};
use self::question::{Question, Recorder};
use super::ResolutionFile;
use crate::faults::unwind::lock;
use crate::journal::files::liveness;
use crate::record::CUT_PREFIX;
use crate::verdict::{Action, Concern, Decision, Ledger, Report, Rules, Subject, Warning};
use crate::{Attempts, Error, ErrorKind, Journal};

/// What a journal knows of each action, to ask before acting.
///
/// Among all threads and processes that share the journal's directory, claimed calls with one tool
/// and key act at most once, through `kill -9`, even where the other system has no guard. That
/// reaches as far as the one directory does, and as long as retention keeps its records.
///
/// ```
/// use tracing_subscriber::prelude::*;
/// use tracing_tool_audit::{Attempts, Claim, Ending, History, Journal, ToolCall};
///
/// # let dir = tempfile::tempdir()?;
/// let journal = Journal::open(&dir)?;
/// let history = History::open(&journal)?;
/// tracing_subscriber::registry().with(tracing_tool_audit::layer().with_journal(journal)).init();
///
/// let attempts = Attempts::new("billing.create_invoice").idempotency_key("order-7");
/// if let Claim::Go(span) = history.claim(&attempts)? {
///     // ... make the call ...
///     ToolCall::of(&span).end(Ending::acted().with_id("inv-5521"));
/// }
///
/// let Claim::Done(earlier) = history.claim(&attempts)? else { panic!() };
/// assert_eq!(earlier.external_ids(), ["inv-5521"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Open it once and clone it: opening reads the whole journal, and a claim only what is new.
#[derive(Clone)]
pub struct History {
    journal: Journal,
    rules: Arc<Rules>,
    index: Arc<Mutex<Index>>,
}

impl History {
    /// Reads the journal, with rules that assume nothing of any tool.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or is of a later format.
    pub fn open(journal: &Journal) -> Result<Self, Error> {
        let index = Index::open(journal.writer().dir().clone())?;
        Ok(Self {
            journal: journal.clone(),
            rules: Arc::default(),
            index: Arc::new(Mutex::new(index)),
        })
    }

    /// Judges by your own rules. A doubt does not stop a tool whose key is
    /// [trusted](Rules::with_trusted_key), while that key is within its lifetime.
    #[must_use]
    pub fn with_rules(mut self, rules: Rules) -> Self {
        self.rules = Arc::new(rules);
        self
    }

    /// Decides whether the action may be attempted and, if so, opens its call in the same step.
    ///
    /// It reads local files, and waits for other claims. In strict mode it also waits for the disk.
    ///
    /// # Errors
    ///
    /// It fails closed, and leaves no doubt behind: if the action has no key, if the journal cannot be
    /// read or written or has damage that nobody has resolved, or if no layer of the current
    /// subscriber writes to this journal.
    pub fn claim(&self, attempts: &Attempts) -> Result<Claim, Error> {
        let dispatch = tracing::dispatcher::get_default(Dispatch::clone);
        let recorder = Recorder::require(&dispatch, self.journal.dir(), attempts)?;
        let question = Question::new(attempts, Some(&recorder))?;
        let go = |earlier: Option<Action<'_>>| {
            let attempt = earlier.map_or(0, Action::last_attempt).saturating_add(1);
            recorder.open_call(attempts, &question, attempt).map(Claim::Go)
        };

        let _one_at_a_time = liveness::lock_claims(self.journal.writer().dir())?;
        // If another program has replaced the journal's files, this writes their records again.
        self.journal.writer().health()?;
        match self.answer(&question)? {
            Seen::NotSeen => go(None),
            Seen::DidNothing(earlier) => go(Some(earlier.action())),
            Seen::InDoubt(earlier) if self.is_key_trusted(earlier.action()) => {
                go(Some(earlier.action()))
            }
            Seen::InDoubt(earlier) => Ok(Claim::InDoubt(earlier)),
            Seen::Busy(earlier) => Ok(Claim::Busy(earlier)),
            Seen::Conflict(earlier) => Ok(Claim::Conflict(earlier)),
            Seen::Done(earlier) => {
                let attempt = earlier.action().calls().saturating_add(1);
                // A marker that was cut again would look like a second id.
                let id = earlier.external_ids().into_iter().find(|id| !id.starts_with(CUT_PREFIX));
                recorder.record_replay(attempts, attempt, id)?;
                Ok(Claim::Done(earlier))
            }
        }
    }

    /// Asks without claiming, and leaves no record. The answer may be out of date at once.
    ///
    /// # Errors
    ///
    /// If the action has no key, or the journal cannot be read or has damage that nobody has resolved.
    pub fn look_up(&self, attempts: &Attempts) -> Result<Seen, Error> {
        let dispatch = tracing::dispatcher::get_default(Dispatch::clone);
        self.answer(&Question::new(
            attempts,
            Recorder::find(&dispatch, self.journal.dir()).as_ref(),
        )?)
    }

    /// Says what you found in the other system, as `tool-audit resolve` would. It covers only the
    /// calls in `earlier`.
    ///
    /// Before [`Decision::Never`], give the other system time to finish whatever it was working on.
    ///
    /// # Errors
    ///
    /// Of the kind [`ErrorKind::Resolution`] if the records contradict the decision, or somebody else
    /// has resolved the action since you asked: claim it again then. Otherwise, if the journal cannot
    /// be read or written.
    pub fn resolve(
        &self,
        earlier: &Earlier,
        decision: Decision,
        by: &str,
        note: &str,
    ) -> Result<(), Error> {
        let (action, subject) = (earlier.action(), Subject::Action(earlier.action()));
        let (tool, key) =
            (action.tool().unwrap_or_default(), action.idempotency_key().unwrap_or_default());
        let refusal = |why: &dyn fmt::Display| {
            Error::new(ErrorKind::Resolution, format!("cannot resolve {tool} {key}: {why}"))
        };
        let resolution =
            earlier.report.resolve(subject, decision, by, note).map_err(|why| refusal(&why))?;

        let _one_at_a_time = liveness::lock_claims(self.journal.writer().dir())?;
        let found = lock(&self.index).find(tool, key)?;
        let now = earlier_in(self.ledger(&found).judge(), tool, key);
        if now.is_some_and(|now| {
            now.report.resolutions_of(Subject::Action(now.action()))
                != earlier.report.resolutions_of(subject)
        }) {
            return Err(refusal(&"somebody else has resolved it meanwhile"));
        }
        ResolutionFile::in_journal(self.journal.dir()).append(&resolution)
    }

    fn answer(&self, Question { tool, key, previews }: &Question) -> Result<Seen, Error> {
        let found = lock(&self.index).find(tool, key)?;
        let report = self.ledger(&found).judge();
        check_is_whole(&report)?;
        let Some(earlier) = earlier_in(report, tool, key) else { return Ok(Seen::NotSeen) };

        // The question is whether a report would warn of this call.
        let is_conflict = !previews.is_empty() && {
            let mut with_this_call = self.ledger(&found);
            previews.iter().for_each(|preview| with_this_call.add(preview));
            let then = earlier_in(with_this_call.judge(), tool, key);
            then.is_some_and(|then| {
                then.action().warnings().any(|warning| warning == Warning::ArgumentsChanged)
            })
        };
        let action = earlier.action();
        let answer = if is_conflict {
            Seen::Conflict
        } else if action
            .recorded_calls()
            .any(|call| call.is_open() && !call.is_read_only() && !call.answers_a_claim())
        {
            Seen::Busy
        } else if action.at_least() > 0 {
            Seen::Done
        } else if action.at_most() > 0 {
            Seen::InDoubt
        } else {
            Seen::DidNothing
        };
        Ok(answer(earlier))
    }

    fn ledger(&self, found: &Found) -> Ledger {
        let mut ledger = Ledger::keeping_records(Rules::clone(&self.rules));
        found.add_to(&mut ledger);
        ledger
    }

    /// A call with no record or no time may have been made long ago.
    fn is_key_trusted(&self, action: Action<'_>) -> bool {
        let lifetime = self.rules.key_lifetime(action.tool().unwrap_or_default());
        let has_all_records = action.calls() == action.recorded_calls().len() as u64;
        has_all_records
            && action.recorded_calls().all(|call| {
                let expiry = call
                    .started_at()
                    .zip(lifetime)
                    .and_then(|(start, lifetime)| start.checked_add(lifetime));
                expiry.is_some_and(|expiry| SystemTime::now() < expiry)
            })
    }
}

fn earlier_in(report: Report, tool: &str, key: &str) -> Option<Earlier> {
    let place = report.actions().position(|action| {
        action.tool().unwrap_or_default() == tool && action.idempotency_key() == Some(key)
    })?;
    Some(Earlier { report: Arc::new(report), place })
}

/// A damaged line may be any action's record.
fn check_is_whole(report: &Report) -> Result<(), Error> {
    let Some(Subject::Damage(damage)) = report
        .findings_where(|concern| concern == Concern::Damaged)
        .first()
        .map(|first| first.subject)
    else {
        return Ok(());
    };
    let message = format!(
        "cannot tell what was done, since the journal is damaged: {damage}; look at that line, and accept it with `tool-audit resolve --damage`"
    );
    Err(Error::new(ErrorKind::Journal, message))
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("History").field(&self.journal.dir()).finish()
    }
}
