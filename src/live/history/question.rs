//! The steps of a claim that need the layer: putting the action in the form that its records would
//! have, and then opening its call or recording that it was done before.

use std::path::Path;

use tracing::{Dispatch, Span};

use crate::record::outcomes;
use crate::{Attempts, AuditLayer, Ending, Error, ErrorKind, Journal, Key, Record, ToolCall, json};

/// The layer that writes to the journal.
pub(super) struct Recorder<'a> {
    layer: &'a AuditLayer,
    journal: &'a Journal,
    /// The journal's place among the layer's.
    index: usize,
}

/// What is asked about.
pub(super) struct Question {
    pub(super) tool: String,
    pub(super) key: String,
    /// Its arguments in each form that they may have been stored in.
    pub(super) previews: Vec<Record>,
}

fn refusal(attempts: &Attempts, why: &str) -> Error {
    Error::new(ErrorKind::Setup, format!("cannot claim a call of {:?}: {why}", attempts.tool()))
}

impl Question {
    /// With no layer, nothing says how the arguments were redacted, so they are not compared.
    pub(super) fn new(attempts: &Attempts, recorder: Option<&Recorder<'_>>) -> Result<Self, Error> {
        let key = attempts
            .key()
            .filter(|key| !key.is_empty())
            .ok_or_else(|| refusal(attempts, "it has no idempotency key"))?;
        let arguments = attempts
            .arguments_json()
            .map_err(|why| refusal(attempts, &format!("its arguments cannot be written: {why}")))?;
        let mut previews = Vec::new();
        if let Some(Recorder { layer, .. }) = recorder {
            let longest = layer.longest_uncut();
            if [attempts.tool(), key].iter().any(|text| json::quoted(text).len() > longest) {
                let why = format!(
                    "a tool's name or a key of over {longest} bytes may be cut short in a record; use a hash of it"
                );
                return Err(refusal(attempts, &why));
            }
            let values = [
                (Key::Tool, Some(attempts.tool())),
                (Key::IdempotencyKey, Some(key)),
                (Key::Arguments, arguments),
            ];
            previews = layer.preview(values);
        }
        Ok(Self { tool: attempts.tool().to_owned(), key: key.to_owned(), previews })
    }
}

impl<'a> Recorder<'a> {
    pub(super) fn find(dispatch: &'a Dispatch, dir: &Path) -> Option<Self> {
        AuditLayer::all_in(dispatch).find_map(|layer| {
            layer.journal_in(dir).map(|(index, journal)| Self { layer, journal, index })
        })
    }

    pub(super) fn require(
        dispatch: &'a Dispatch,
        dir: &Path,
        attempts: &Attempts,
    ) -> Result<Self, Error> {
        Self::find(dispatch, dir).ok_or_else(|| {
            let why = format!("no audit layer of this thread's subscriber writes to {}; add one with `layer().with_journal(…)`", dir.display());
            refusal(attempts, &why)
        })
    }

    /// Opens the call, and makes sure that the next claim will find it.
    pub(super) fn open_call(
        &self,
        attempts: &Attempts,
        question: &Question,
        attempt: u64,
    ) -> Result<Span, Error> {
        let span = attempts.claimed_span(attempt);
        let held = span.id().and_then(|id| self.layer.hold_claimed(&id, self.index));
        let is_findable = held.is_some_and(|held| {
            held.tool().unwrap_or_default() == question.tool
                && held.idempotency_key() == Some(&question.key)
        });
        let checked = self.journal.writer().health().and_then(|()| match is_findable {
            true => Ok(span.clone()),
            false => Err(refusal(attempts, "the journal has not taken the call under its key; the audit layer must have no filter of its own")),
        });
        // A span that the layer never saw must not end the call around it.
        if let Err(error) = &checked
            && span.id().is_some_and(|id| self.layer.has_call(&id))
        {
            ToolCall::of(&span).end(Ending::not_sent().with_error(error.to_string()));
        }
        checked
    }

    /// Leaves the record of a claim that found the action done.
    pub(super) fn record_replay(
        &self,
        attempts: &Attempts,
        attempt: u64,
        id: Option<&str>,
    ) -> Result<(), Error> {
        // With its outcome from the start, so that a kill cannot leave it as a doubt.
        drop(attempts.ended_span(attempt, outcomes::DONE_BEFORE, id));
        self.journal.writer().health()
    }
}
