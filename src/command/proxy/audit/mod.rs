//! The layer, the journal and the guard, set up as in any other service.

mod came;
mod known_secrets;
mod origin;
mod secret;
mod store;
mod tool;

use std::cell::Cell;
use std::ffi::OsString;
use std::time::Duration;

pub(super) use came::{Came, NoResult, ToolResult};
pub(super) use origin::Origin;
use serde_json::value::RawValue;
pub(super) use tool::{Hints, Revision, ToolCall};
use tracing::subscriber::DefaultGuard;

use self::known_secrets::KnownSecrets;
use self::store::Store;
use self::tool::Tool;
use super::notes::note;
use crate::agents::mcp::{Noted, Told, told};
use crate::agents::{Answer, Caller, Request, Status, declined, record_unmade};
use crate::command::args::ProxyArgs;
use crate::command::input::Settings;
use crate::privacy::{DEFAULT_LINE_BYTES, cut_to};
use crate::record::REPEATABLE_KEY;
use crate::{Attempts, Effect, Ending, Error, ErrorKind};

const WAIT_AFTER_TIMEOUT: Duration = Duration::from_mins(5);

pub(super) struct Audit {
    /// Or why there is none.
    store: Result<Store, Error>,
    settings: Settings,
    known_secrets: KnownSecrets,
    stops_nothing: bool,
}

impl Audit {
    /// Calls on this thread are recorded until the second value is dropped.
    pub(super) fn open(
        args: &ProxyArgs,
        command: &[OsString],
        settings: Settings,
    ) -> (Self, DefaultGuard) {
        let (store, subscriber) = Store::open(args, command, &settings);
        let (known_secrets, stops_nothing) = (KnownSecrets::find(command), args.record_only);
        match &store {
            Ok(store) => note(&format!("the journal is {}", store.dir().display())),
            Err(error) if stops_nothing => note(&error.to_string()),
            Err(error) => note(&format!("{error}; only read-only tools will be called")),
        }
        (Self { store, settings, known_secrets, stops_nothing }, subscriber)
    }

    pub(super) fn tool(&self, name: &str, hints: Hints) -> Tool {
        Tool::new(name, hints, &self.settings)
    }

    pub(super) fn check_rules(&self, tools: &[&str]) {
        for (glob, _) in &self.settings.tools {
            if !tools.iter().any(|tool| glob.matches(tool)) {
                note(&format!(
                    "the settings have rules for \"{glob}\", and this server has no such tool"
                ));
            }
        }
    }

    /// `None` if a cancellation is to be passed on at once.
    pub(super) fn wait_after_timeout(&self, call: &ToolCall) -> Option<Duration> {
        let wait = self.settings.wait_after_timeout.unwrap_or(WAIT_AFTER_TIMEOUT);
        self.is_guarded(call).then_some(wait)
    }

    /// Gives the call its record, whether or not it is made. `making` is polled only if it is.
    pub(super) async fn run(
        &self,
        call: &ToolCall,
        caller: &dyn Caller,
        is_declined: &Cell<bool>,
        making: impl Future<Output = Came>,
    ) -> Told<ToolResult, NoResult> {
        let tool = &call.tool;
        let on_ok = |result: &ToolResult| self.ending_of(tool, Ok(result), is_declined.get());
        let on_err = |none: &NoResult| self.ending_of(tool, Err(none), is_declined.get());

        let mut attempts = self.attempts(call);
        if !self.is_guarded(call) {
            if tool.is_repeatable
                && let Ok(unique) = secret::random_hex()
            {
                attempts = attempts.key(format_args!("{REPEATABLE_KEY}{unique}"));
            }
            return Told::AsItCame(attempts.run(making, on_ok, on_err).await);
        }
        let guard = match &self.store {
            Ok(store) => store.guard(call).with_tool(&tool.name, tool.rules.clone()),
            Err(error) => return Told::Noted(refusal(&attempts, error)),
        };
        let request = Request {
            attempts,
            arguments: call.arguments_to_compare(),
            is_idempotent: false,
            caller,
            structured: |_| None,
            shown: NoResult::to_string,
        };
        // Boxed, since it is large, and would be copied about with each read too.
        let reply = Box::pin(guard.reply(request, || making, on_ok, on_err)).await;
        told(reply, |result| came::members(result).is_true("isError"), tool.hints.has_no_schema)
    }

    pub(super) fn refuse(&self, call: &ToolCall, why: &str) -> Noted<ToolResult> {
        refusal(&self.attempts(call), &Error::new(ErrorKind::Setup, why))
    }

    /// For a call that is refused before more than its tool is known.
    pub(super) fn record_unread(&self, tool: &str, why: &str) {
        record_unmade(&Attempts::new(tool), &Error::new(ErrorKind::Setup, why));
    }

    fn ending_of(
        &self,
        tool: &Tool,
        came: Result<&RawValue, &NoResult>,
        is_declined: bool,
    ) -> Ending {
        let (mut ending, error) = match came.map(came::members) {
            Ok(result) if result.is_true("isError") => (Ending::unknown(), came::text_in(&result)),
            Ok(_) if tool.is_read_only => return Ending::acted(),
            Ok(result) => (tool.with_id(Ending::acted(), &result), String::new()),
            Err(none) => (none.ending.clone(), none.message.clone()),
        };
        if is_declined && ending.effect() == Effect::Acted {
            ending = declined().with_id(ending.external_id().unwrap_or_default());
        }
        ending.with_error(self.known_secrets.hide_in_error(&tool.secrets.redact_text(&error)))
    }

    fn is_guarded(&self, call: &ToolCall) -> bool {
        !call.tool.is_read_only && !self.stops_nothing
    }

    fn attempts(&self, call: &ToolCall) -> Attempts {
        let mut arguments = String::new();
        call.tool.secrets.write_json_or_string(&mut arguments, &call.arguments);
        // The layer would cut them again at each step of the call, which takes seconds for a file.
        let arguments =
            cut_to(self.known_secrets.hide_in_arguments(&arguments), DEFAULT_LINE_BYTES);
        let mut attempts = Attempts::new(&call.tool.name).with_arguments_json(arguments);
        if let Some(server) = &call.server {
            attempts = attempts.field("server", server);
        }
        call.origin.put_on(attempts.read_only(call.tool.is_read_only))
    }
}

fn refusal(attempts: &Attempts, why: &Error) -> Noted<ToolResult> {
    record_unmade(attempts, why);
    let answer = Answer::new(Status::Unchecked).caused_by(why);
    Noted { answer, result: None, is_error: true, is_structured: false }
}
