//! A model's call, from its arguments to what the model is told. Every adapter goes through here.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::{Dispatch, Id, Span};

use super::key::{Compared, NoKey};
use super::memory::Held;
use super::reply::{Reply, Wording};
use super::scope::run_in;
use super::turn::{Caller, Turn};
use super::{Answer, Guard, Status, ToolRules};
use crate::layer::{Tracker, report_here, trackers_in};
use crate::record::field_marks::{NOT_MADE, reasons};
use crate::{Attempts, Detail, Effect, Ending, Error, ErrorKind};

pub(crate) struct Request<'a, T, E> {
    /// What its record says. It is read-only by its framework's word, and the layer may know that too.
    pub(crate) attempts: Attempts,
    /// As JSON, with nothing hidden.
    pub(crate) arguments: Cow<'a, str>,
    pub(crate) is_idempotent: bool,
    pub(crate) caller: &'a dyn Caller,
    /// The JSON of the part of a result in which its id is.
    pub(crate) structured: fn(&T) -> Option<String>,
    /// As much of an error as a model may read.
    pub(crate) shown: fn(&E) -> String,
}

impl<T: Serialize, E: Display> Request<'_, T, E> {
    pub(crate) fn plain(tool: &str, arguments: &Value) -> Self {
        let json = arguments.to_string();
        Self {
            attempts: Attempts::new(tool).with_arguments_json(json.clone()),
            arguments: json.into(),
            is_idempotent: false,
            caller: &|| false,
            structured: |value| serde_json::to_string(value).ok(),
            shown: E::to_string,
        }
    }
}

/// The ending of a tool whose question was refused. It returns as usual, and may have gone ahead.
pub(crate) fn declined() -> Ending {
    Ending::unknown().with_outcome("input refused")
}

impl Guard {
    pub(crate) async fn reply<F, T, E>(
        &self,
        request: Request<'_, T, E>,
        call: impl FnOnce() -> F,
        on_ok: impl FnOnce(&T) -> Ending,
        on_err: impl FnOnce(&E) -> Ending,
    ) -> Reply<T, E>
    where
        F: IntoFuture<Output = Result<T, E>>,
        T: Serialize + DeserializeOwned,
        E: Display,
    {
        let Request { attempts, ref arguments, caller, structured, shown, .. } = request;
        let is_read_only = attempts.read_only || is_declared_read_only(&attempts.tool);
        let (mut rules, scope) =
            (self.rules(&attempts.tool), self.scope_here().unwrap_or_default());
        rules.is_repeatable |= request.is_idempotent && !rules.is_at_most_once();

        let mut attempts = attempts.read_only(is_read_only).in_place_of(Span::current());
        if self.scope.is_some() && !scope.is_empty() {
            attempts = attempts.field("scope", &scope);
        }
        let mut nulls = 0;
        if !is_read_only {
            (attempts, nulls) = match self.keyed(&attempts, &scope, arguments, &rules).await {
                Ok(keyed) => keyed,
                Err(why) => return Reply::Stopped(refuse(&attempts, why)),
            };
        }
        let key = attempts.idempotency_key.as_deref().unwrap_or_default();
        let turn = Turn::new(&self.memory, key, nulls, &scope, rules.is_at_most_once(), caller);

        // An adapter sees only whether the tool returned. A tool that says more is believed.
        let own_span = OnceLock::new();
        let call = || {
            _ = own_span.set(Span::current());
            run_in(&scope, call().into_future())
        };
        let refusal =
            || ask(own_span.get()?, |tracker, _, id| tracker.call(id)?.ending_if_it_did_nothing());
        let on_ok = |value: &T| match refusal().unwrap_or_else(|| on_ok(value)) {
            ending if is_read_only => ending,
            ending if ending.effect() == Effect::Acted && turn.was_declined() => declined(),
            ending => rules.with_id(ending, || structured(value)),
        };
        let on_err = |error: &E| refusal().unwrap_or_else(|| on_err(error));

        let settle = rules.settle.as_ref().map(|(grace, look_up)| {
            (*grace, || look_up(scope.clone(), serde_json::from_str(arguments).unwrap_or_default()))
        });
        let once = (self.once)(&attempts);
        let journal = once.journal().map(ToOwned::to_owned);
        let once = once.with_settle(settle).look_first(!rules.skips_first_look);
        let guarded = once.run_by(&turn, rules.keeps_result, call, on_ok, on_err).await;
        if let Detail::Failed(error) = &guarded.detail {
            report_here(error);
        }
        let stop = turn.end(|| match &guarded.detail {
            Detail::Called { result: Ok(value), .. } => {
                serde_json::to_string(value).ok().map(Held::Json)
            }
            Detail::Called { result: Err(error), .. } => Some(Held::Error(shown(error))),
            _ => None,
        });
        Wording { rules: &rules, is_read_only, key, journal: journal.as_deref() }
            .reply(guarded, &stop)
    }

    pub(super) fn scope_here(&self) -> Option<String> {
        self.scope.clone().or_else(|| ask(&Span::current(), Tracker::run_id_at))
    }

    /// With its [nulls](Compared::nulls).
    async fn keyed(
        &self,
        attempts: &Attempts,
        scope: &str,
        arguments: &str,
        rules: &ToolRules,
    ) -> Result<(Attempts, u64), NoKey> {
        let (own, names, tool) = (&self.secrets.own, &rules.identifying, &attempts.tool);
        if rules.is_repeatable {
            return Ok((attempts.clone().key(own.unique()), 0));
        }
        if scope.is_empty() {
            return Err(NoKey::NoScope);
        }
        let under = |key| attempts.clone().key(key).identified_by(names).with_unsent_key();
        let Compared { json: compared, nulls, .. } = Compared::of(arguments, names)?;
        let key = own.of_call(scope, tool, &compared, names)?;
        self.secrets.check(|| (self.once)(attempts)).await.map_err(NoKey::History)?;

        // An action that has another key from an earlier release or secret keeps it.
        let mut forms = Vec::from_iter(self.secrets.former.iter().map(|keys| (keys, &*compared)));
        if compared != *arguments {
            forms.extend(self.secrets.former.iter().chain([own]).map(|keys| (keys, arguments)));
        }
        let formers =
            forms.into_iter().flat_map(|(keys, form)| keys.of_call(scope, tool, form, names));
        let formers = BTreeSet::from_iter(formers.filter(|former| *former != key));
        for former in formers.into_iter().map(under) {
            if (self.once)(&former).is_stopped().await.map_err(NoKey::History)? {
                return Ok((former, nulls));
            }
        }
        Ok((under(key), nulls))
    }
}

/// For a call that can have no key, which may be the service's fault.
fn refuse(attempts: &Attempts, why: NoKey) -> Answer {
    let set_up = |why: &str| {
        Error::new(ErrorKind::Setup, format!("cannot guard a call of {:?}: {why}", attempts.tool))
    };
    let mut answer = Answer::new(Status::Unchecked);
    let error = match why {
        NoKey::NoScope => {
            set_up("it has no scope; use `Guard::with_scope`, or outside an MCP server `run_span!`")
        }
        NoKey::Unreadable => set_up("its arguments are nested too deeply, or are no valid text"),
        NoKey::Lacks(name) => {
            let why = format!("it is identified by {name:?}, which is missing or empty");
            answer = Answer::lacking(name);
            set_up(&why)
        }
        NoKey::History(error) => error,
    };
    record_unmade(attempts, &error);
    answer.caused_by(&error)
}

/// Gives a call that is not made its record, and tells the service.
pub(crate) fn record_unmade(attempts: &Attempts, why: &Error) {
    let (span, call) = attempts.hold_back(None);
    call.mark(NOT_MADE, reasons::UNCHECKED);
    call.end_unmade(&span, None, &Ending::not_sent().with_error(why));
    report_here(why);
}

fn is_declared_read_only(tool: &str) -> bool {
    let dispatch = tracing::dispatcher::get_default(Dispatch::clone);
    trackers_in(&dispatch).any(|tracker| tracker.policy.is_read_only(tool))
}

/// The first thing that one of a span's audit layers has to say.
fn ask<T>(span: &Span, question: impl Fn(&Tracker, &Dispatch, &Id) -> Option<T>) -> Option<T> {
    span.with_subscriber(|(id, dispatch)| {
        trackers_in(dispatch).find_map(|tracker| question(tracker, dispatch, id))
    })?
}
