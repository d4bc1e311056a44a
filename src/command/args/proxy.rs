//! The flags of `proxy`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

#[derive(Args, Default)]
#[command(
    override_usage = "tool-audit proxy [OPTIONS] -- <COMMAND>...",
    after_help = "\
It ends with the server's exit status, or with 127 if that cannot be started.

Examples:
  tool-audit proxy -- npx -y @modelcontextprotocol/server-filesystem .
  tool-audit proxy --journal audit --config audit.toml -- uvx mcp-server-git"
)]
pub(crate) struct ProxyArgs {
    /// Where the records go [default: tool-audit in your state directory, such as ~/.local/state]
    #[arg(long, value_name = "DIR")]
    pub(crate) journal: Option<PathBuf>,

    /// Calls with this scope can repeat each other [default: the server's command, the working
    /// directory and any id of the conversation]
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) scope: Option<String>,

    /// A TOML file with rules for the tools
    #[arg(long, value_name = "FILE", env = "TOOL_AUDIT_CONFIG")]
    pub(crate) config: Option<PathBuf>,

    /// Record each call, and stop none
    #[arg(long)]
    pub(crate) record_only: bool,

    /// The server's command
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub(crate) command: Vec<OsString>,
}

impl ProxyArgs {
    /// What was parsed has no password in a `postgres://` URL, and the server needs that.
    pub(crate) fn command_as_typed(&self) -> Vec<OsString> {
        let mut words = Vec::from_iter(std::env::args_os());
        words.split_off(words.len() - self.command.len())
    }
}
