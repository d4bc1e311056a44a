//! The guard's settings, and a guarded call with no framework.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::key::Keys;
use super::memory::{Memory, OpenQuestion};
use super::reply::Reply;
use super::scope::of_running_tool;
use super::secret::Secrets;
use super::steps::Request;
use super::{Answer, ToolRules};
use crate::{Attempts, Ending, Error, ErrorKind, Once};

/// Stops a model's call that repeats an earlier one whose result it does not know.
///
/// A tool with [`ToolRules::once`] acts at most once. Make one guard and clone it, since it holds
/// results that have not reached their callers.
///
/// Calls are the same if their scope, their tool and their identifying arguments are. The scope is
/// the `run_id` of an enclosing span, unless [`with_scope`](Self::with_scope) names one. A call with
/// neither is not made. A tool that is [read-only](crate::AuditLayer::with_read_only) is never stopped.
///
/// ```
/// use std::time::Duration;
/// use serde_json::Value;
/// use tracing_tool_audit::agents::{Guard, ToolRules};
/// use tracing_tool_audit::{Ending, Error, History};
///
/// fn set_up(history: History, secret: &[u8]) -> Result<Guard, Error> {
///     let guard = Guard::new(secret, move |call| history.once(call).timeout(Duration::from_secs(30)))?;
///     Ok(guard.with_tool("create_invoice", ToolRules::new().identified_by(["order"])))
/// }
///
/// # async fn create_invoice(_: &Value) -> std::io::Result<String> { todo!() }
/// /// Gives the text for the model.
/// async fn bill(guard: &Guard, arguments: &Value) -> String {
///     let call = || create_invoice(arguments);
///     let billed = guard.run("create_invoice", arguments, call, |id| Ending::acted().with_id(id), |_| Ending::unknown());
///     billed.await.unwrap_or_else(|answer| answer.to_string())
/// }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Guard {
    pub(super) secrets: Secrets,
    pub(super) memory: Arc<Memory>,
    pub(super) once: Arc<dyn Fn(&Attempts) -> Once + Send + Sync>,
    pub(super) scope: Option<String>,
    tools: Arc<BTreeMap<String, ToolRules>>,
    #[cfg(any(feature = "rig-0-44", feature = "rmcp-3"))]
    tools_checked: Arc<std::sync::OnceLock<()>>,
    /// The names of those that have been put behind it.
    #[cfg(feature = "rig-0-44")]
    pub(super) rig_tools: Arc<std::sync::Mutex<BTreeSet<String>>>,
}

impl Guard {
    /// `once` names the history and the timeout: `move |call| history.once(call).timeout(limit)`.
    ///
    /// `secret` keeps arguments from being guessed from their key. It should be random, and must be
    /// the same in every process and after each restart: under another than its history's, no call is made.
    ///
    /// # Errors
    ///
    /// If the secret is shorter than 32 bytes.
    pub fn new(
        secret: &[u8],
        once: impl Fn(&Attempts) -> Once + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Ok(Self {
            secrets: Secrets::new(Keys::new(secret)?),
            memory: Arc::default(),
            once: Arc::new(once),
            scope: None,
            tools: Arc::default(),
            #[cfg(any(feature = "rig-0-44", feature = "rmcp-3"))]
            tools_checked: Arc::default(),
            #[cfg(feature = "rig-0-44")]
            rig_tools: Arc::default(),
        })
    }

    /// Changes the history's secret from this one. Calls that were made under it are still found, so
    /// keep this for as long as the history remembers them.
    ///
    /// # Errors
    ///
    /// If the secret is shorter than 32 bytes.
    pub fn with_former_secret(mut self, secret: &[u8]) -> Result<Self, Error> {
        let keys = Keys::new(secret)?;
        self.secrets.replace(keys.id(), Some(keys));
        Ok(self)
    }

    /// Changes the history's secret from one that is lost, whose `id` the guard's error names. No call
    /// that was made under it is found any more.
    pub fn with_lost_secret(mut self, id: impl Into<String>) -> Self {
        self.secrets.replace(id.into(), None);
        self
    }

    /// Sets the rules for the tool of this name.
    pub fn with_tool(mut self, name: impl Into<String>, rules: ToolRules) -> Self {
        Arc::make_mut(&mut self.tools).insert(name.into(), rules);
        #[cfg(any(feature = "rig-0-44", feature = "rmcp-3"))]
        {
            self.tools_checked = Arc::default();
        }
        self
    }

    /// A copy for one conversation, tenant or the like, in place of the run. It is cheap enough to
    /// make for each request.
    pub fn with_scope(&self, scope: impl Display) -> Self {
        Self { scope: Some(scope.to_string()), ..self.clone() }
    }

    /// Makes the call unless it is a repeat. `on_ok` and `on_err` are as for [`Once::run`].
    ///
    /// # Errors
    ///
    /// An answer for the model, unless this call returned a value and left no doubt. It has the text
    /// of the call's error, or an earlier call's kept result.
    pub async fn run<F, T, E>(
        &self,
        tool: &str,
        arguments: &Value,
        call: impl FnOnce() -> F,
        on_ok: impl FnOnce(&T) -> Ending,
        on_err: impl FnOnce(&E) -> Ending,
    ) -> Result<T, Answer>
    where
        F: IntoFuture<Output = Result<T, E>>,
        T: Serialize + DeserializeOwned,
        E: Display,
    {
        match self.reply(Request::plain(tool, arguments), call, on_ok, on_err).await {
            Reply::Own(answer, Ok(value)) if !answer.adds_to_own(false) => Ok(value),
            Reply::Own(answer, Err(error)) => Err(answer.with_message(&error.to_string())),
            Reply::Own(answer, Ok(value)) | Reply::Earlier(answer, value) => {
                Err(with_result(answer, &value))
            }
            Reply::Stopped(answer) => Err(answer),
        }
    }

    /// Like [`run`](Self::run), and gives the call's own error as it is, for code that has to look at it.
    ///
    /// # Errors
    ///
    /// An answer for the model if no call was made, or if it timed out.
    pub async fn try_run<F, T, E>(
        &self,
        tool: &str,
        arguments: &Value,
        call: impl FnOnce() -> F,
        on_ok: impl FnOnce(&T) -> Ending,
        on_err: impl FnOnce(&E) -> Ending,
    ) -> Result<Result<T, E>, Answer>
    where
        F: IntoFuture<Output = Result<T, E>>,
        T: Serialize + DeserializeOwned,
        E: Display,
    {
        match self.reply(Request::plain(tool, arguments), call, on_ok, on_err).await {
            Reply::Own(_, result) => Ok(result),
            Reply::Earlier(answer, value) => Err(with_result(answer, &value)),
            Reply::Stopped(answer) => Err(answer),
        }
    }

    /// Waits for a person's answer to a `question` that a call in this guard's scope has raised.
    /// No call of that scope times out meanwhile, and if the answer `is_declined`, those under way are
    /// not taken for done. In a guarded tool, a guard with no scope takes that of the tool's call.
    pub async fn asking<T>(
        &self,
        question: impl IntoFuture<Output = T>,
        is_declined: impl FnOnce(&T) -> bool,
    ) -> T {
        let scope = self.scope.clone().or_else(of_running_tool).or_else(|| self.scope_here());
        let mut open = OpenQuestion::new(&self.memory, scope.unwrap_or_default());
        let answer = question.await;
        open.is_declined = is_declined(&answer);
        answer
    }

    /// Sees that each rule is for one of these tools. The adapters do so by themselves.
    ///
    /// # Errors
    ///
    /// If one is not, as when its name is misspelt.
    pub fn check_tools(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(), Error> {
        let mut unused = BTreeSet::from_iter(self.tools.keys().map(String::as_str));
        for name in names {
            unused.remove(name.as_ref());
        }
        if unused.is_empty() {
            return Ok(());
        }
        let why = format!(
            "the guard has rules for {unused:?}, and knows no such tool; check the spelling"
        );
        Err(Error::new(ErrorKind::Setup, why))
    }

    /// Does that at the first call, and tells the service.
    #[cfg(any(feature = "rig-0-44", feature = "rmcp-3"))]
    pub(super) fn check_tools_once(&self, names: impl FnOnce() -> Vec<String>) {
        if self.tools_checked.set(()).is_ok()
            && let Err(error) = self.check_tools(names())
        {
            crate::layer::report_here(&error);
        }
    }

    /// For a secret that is kept with its history, which then needs no note of it.
    #[cfg(feature = "cli")]
    pub(crate) fn with_secret_of_the_history(mut self) -> Self {
        self.secrets.is_the_historys = true;
        self
    }

    /// A name for `text` that does not give it away.
    #[cfg(feature = "cli")]
    pub(crate) fn disguised(&self, prefix: &str, text: &str) -> String {
        self.secrets.own.of_text(prefix, text)
    }

    pub(super) fn rules(&self, tool: &str) -> ToolRules {
        self.tools.get(tool).cloned().unwrap_or_default()
    }
}

fn with_result(answer: Answer, value: &impl Serialize) -> Answer {
    answer.with("result", serde_json::to_value(value).ok())
}

/// Without the secret.
impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").field("tools", &self.tools).finish_non_exhaustive()
    }
}
