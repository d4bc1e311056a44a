//! Opens the journal and its guard, and says which calls share a scope.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tracing::subscriber::{DefaultGuard, set_default};
use tracing_subscriber::layer::SubscriberExt;

use super::ToolCall;
use super::secret::Secret;
use crate::agents::Guard;
use crate::command::args::ProxyArgs;
use crate::command::input::Settings;
use crate::command::proxy::notes::{note, print};
use crate::faults::error::AtPath;
use crate::{Error, ErrorKind, History, Journal, Record, Sink};

pub(super) struct Store {
    journal: Journal,
    secret: Secret,
    guard: Guard,
    scope: Scope,
}

enum Scope {
    Given(String),
    /// Stands for the command and the working directory. A conversation narrows it.
    Server(String),
}

impl Store {
    /// With no journal, records go to standard error.
    pub(super) fn open(
        args: &ProxyArgs,
        command: &[OsString],
        settings: &Settings,
    ) -> (Result<Self, Error>, DefaultGuard) {
        let journal = open_journal(args, settings);
        let layer = crate::layer().with_error_handler(|error| note(&error.to_string()));
        let layer = match &journal {
            Ok(journal) => layer.with_journal(journal.clone()),
            Err(_) => layer.with_sink(StandardError),
        };
        let subscriber = set_default(tracing_subscriber::registry().with(layer));
        (journal.and_then(|journal| Self::guarding(journal, args, command)), subscriber)
    }

    fn guarding(journal: Journal, args: &ProxyArgs, command: &[OsString]) -> Result<Self, Error> {
        let (secret, history) = (Secret::of(&journal)?, History::open(&journal)?);
        let guard = Guard::new(secret.bytes(), move |call| history.once(call))?;
        let scope = match &args.scope {
            Some(scope) => Scope::Given(scope.clone()),
            None => {
                let dir = std::env::current_dir().at("find", Path::new("the working directory"))?;
                let words = command.iter().map(|word| word.to_string_lossy());
                let words = Vec::from_iter(words.chain([dir.to_string_lossy()]));
                // The command may hold a secret.
                Scope::Server(guard.disguised("server-", &words.join("\0")))
            }
        };
        Ok(Self { journal, secret, guard: guard.with_secret_of_the_history(), scope })
    }

    pub(super) fn dir(&self) -> &Path {
        self.journal.dir()
    }

    pub(super) fn guard(&self, call: &ToolCall) -> Guard {
        self.secret.put_back_if_gone(&self.journal);
        match (&self.scope, &call.origin.conversation) {
            (Scope::Server(server), Some(id)) => {
                self.guard.with_scope(format_args!("{server}/{id}"))
            }
            (Scope::Server(scope) | Scope::Given(scope), _) => self.guard.with_scope(scope),
        }
    }
}

fn open_journal(args: &ProxyArgs, settings: &Settings) -> Result<Journal, Error> {
    let mut builder = Journal::builder();
    if let Some(age) = settings.retention {
        builder = builder.with_max_age(age);
    }
    builder.open(args.journal.clone().map_or_else(in_state_directory, Ok)?)
}

fn in_state_directory() -> Result<PathBuf, Error> {
    let dirs = etcetera::choose_base_strategy().map_err(|error| {
        Error::new(ErrorKind::Setup, format!("cannot place the journal: {error}; give --journal"))
    })?;
    // Windows has no state directory, and what is here does not roam.
    Ok(dirs.state_dir().unwrap_or_else(|| dirs.cache_dir()).join("tool-audit"))
}

struct StandardError;

impl Sink for StandardError {
    fn write(&self, record: &Record) -> io::Result<()> {
        print(record.to_string());
        Ok(())
    }
}
