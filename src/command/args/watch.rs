//! The flags of `watch`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::TypedValueParser;

use super::{RuleArgs, values};
use crate::verdict::Concern;

#[derive(Args)]
pub(crate) struct WatchArgs {
    /// Log files, journal directories or `postgres://` URLs; none, or `-`, is standard input
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,

    /// Raise only these, separated by commas [default: all that needs attention]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = concern())]
    pub(crate) fail_on: Vec<Concern>,

    /// How long a doubt, an open call, a gap or a finding among spans waits, since later records often settle it
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = values::duration)]
    pub(crate) wait: Duration,

    /// How long an action is remembered after its last call
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = values::duration)]
    pub(crate) window: Duration,

    /// Print each finding as one line of JSON
    #[arg(long)]
    pub(crate) json: bool,

    /// Run this in a shell for each finding, with the finding as JSON on its standard input
    #[arg(long, value_name = "COMMAND")]
    pub(crate) exec: Option<String>,

    #[command(flatten, next_help_heading = "What you know about the tools")]
    pub(crate) rules: RuleArgs,
}

/// Only an export can show the others.
fn concern() -> impl TypedValueParser<Value = Concern> {
    values::concern_among(|concern| {
        !matches!(concern, Concern::Mismatch | Concern::OnlyInRecords | Concern::OnlyInExport)
    })
}
