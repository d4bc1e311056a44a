//! The command line.

mod rules;
mod values;

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::{Args, Parser, Subcommand};
use tracing_tool_audit::otlp::Protocol;

use self::rules::RuleArgs;
use crate::export::DecimalMark;
use crate::findings::Concern;

/// Answers from tool call records: did it happen once, twice or not at all?
#[derive(Parser)]
#[command(
    name = "tool-audit",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  kubectl logs deploy/billing | tool-audit report
  tool-audit show ACC-1187 /var/lib/billing/audit
  tool-audit reconcile night.jsonl.gz --against invoices.csv --key-column idempotency_key

Exit status:
  0  nothing needs attention
  1  something does
  2  the question could not be answered"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Once, twice or not at all, for each action
    #[command(after_help = "\
Examples:
  tool-audit report app.log --html incident.html
  tool-audit report /var/lib/billing/audit --since 24h --fail-on duplicated,key_changed
  tool-audit report app.log --outcome captured=acted --read-only 'search.*'")]
    Report(Question),

    /// The attempts behind a run, key, id, trace or argument value
    #[command(after_help = "\
Examples:
  tool-audit show inv-5521 app.log
  tool-audit show customer@example.com /var/lib/billing/audit")]
    Show {
        /// A whole value if any record has it, and else any part of one in any letter case
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        text: String,
        #[command(flatten)]
        question: Question,
    },

    /// Join the records with the other system's export
    #[command(after_help = "\
Examples:
  tool-audit reconcile app.log --against invoices.csv --key-column 'Idempotency Key'
  tool-audit reconcile audit/ --against charges.json --tool 'stripe.*' \\
      --key-column metadata.key --compare amount=amount --scale amount=100 \\
      --complete --since 2026-12-24 --until 2026-12-25")]
    Reconcile {
        #[command(flatten)]
        export: ExportArgs,
        #[command(flatten)]
        question: Question,
    },

    /// Deliver a journal to an OpenTelemetry Collector
    #[command(after_help = "\
Headers, TLS, compression and the resource come from the standard OTEL_EXPORTER_OTLP_*,
OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES variables.

Examples:
  OTEL_SERVICE_NAME=billing tool-audit forward /var/lib/billing/audit
  tool-audit forward audit/ --once --protocol grpc --endpoint http://collector:4317")]
    Forward(ForwardArgs),

    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  tool-audit completions bash > /etc/bash_completion.d/tool-audit"
    )]
    Completions { shell: clap_complete::Shell },

    /// Print the manual page
    #[command(after_help = "Example:\n  tool-audit man | man -l -")]
    Man,
}

/// What `report`, `show` and `reconcile` share.
#[derive(Args)]
pub(crate) struct Question {
    /// Log files or journal directories; none, or `-`, is standard input
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,

    #[command(
        flatten,
        next_help_heading = "Which actions (each is still judged on all its records)"
    )]
    pub(crate) selection: Selection,

    #[command(flatten, next_help_heading = "What you know about the tools")]
    pub(crate) rules: RuleArgs,

    #[command(flatten, next_help_heading = "Output")]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Selection {
    /// Only these tools; `*` and `?` are wildcards
    #[arg(long, value_name = "GLOB")]
    pub(crate) tool: Vec<String>,

    /// From this time: `2026-12-25T03:00:00+01:00`, `2026-12-25` (UTC unless it says), or `24h` ago
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    pub(crate) since: Option<SystemTime>,

    /// Up to this time, or `now`; a date alone means its beginning
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    pub(crate) until: Option<SystemTime>,

    /// Take it as an answer that there is no record
    #[arg(long)]
    pub(crate) allow_empty: bool,
}

#[derive(Args)]
pub(crate) struct Output {
    /// Print one JSON object with every selected action
    #[arg(long, conflicts_with = "csv")]
    pub(crate) json: bool,

    /// Print every selected action as CSV, for a spreadsheet
    #[arg(long)]
    pub(crate) csv: bool,

    /// Also write one self-contained page
    #[arg(long, value_name = "FILE")]
    pub(crate) html: Option<PathBuf>,

    /// Print every finding and attempt, however many
    #[arg(long)]
    pub(crate) all: bool,

    /// Exit with 1 only for these, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub(crate) fail_on: Vec<Concern>,
}

#[derive(Args)]
pub(crate) struct ExportArgs {
    /// The other system's export: CSV, xlsx or JSON
    #[arg(long, value_name = "EXPORT")]
    pub(crate) against: PathBuf,

    /// The column of the other system's ids: a name, a dotted path or `#3` [default: the one that
    /// holds recorded ids]
    #[arg(long, value_name = "COLUMN")]
    pub(crate) id_column: Option<String>,

    /// The column of the idempotency keys, by which a call that timed out is found
    #[arg(long, value_name = "COLUMN")]
    pub(crate) key_column: Option<String>,

    /// Compare an argument (or `fields.NAME`) with a column
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = values::pair)]
    pub(crate) compare: Vec<(String, String)>,

    /// Multiply a recorded number before comparing: 100 if the export is in cents, 0.01 if the
    /// records are
    #[arg(long, value_name = "FIELD=FACTOR", value_parser = values::scale)]
    pub(crate) scale: Vec<(String, i32)>,

    /// The export holds all that was done between --since and --until, so absence is proof
    #[arg(long)]
    pub(crate) complete: bool,

    /// The export's decimal mark, where its numbers leave that open
    #[arg(long, value_name = "MARK")]
    pub(crate) decimal: Option<DecimalMark>,

    /// The sheet of a workbook [default: the one that holds recorded ids]
    #[arg(long, value_name = "NAME")]
    pub(crate) sheet: Option<String>,
}

#[derive(Args)]
pub(crate) struct ForwardArgs {
    /// The journal's directory
    pub(crate) dir: PathBuf,

    /// End when all is delivered, with status 1 if records were set aside
    #[arg(long)]
    pub(crate) once: bool,

    /// With --once, give up after this long without progress
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = values::duration, requires = "once")]
    pub(crate) patience: Duration,

    /// The Collector's base URL [default: from the variables, or port 4318 of this host]
    #[arg(long, value_name = "URL")]
    pub(crate) endpoint: Option<String>,

    /// `http/protobuf` or `grpc` [default: from the variables, or http/protobuf]
    #[arg(long, value_parser = values::protocol)]
    pub(crate) protocol: Option<Protocol>,

    /// The cursor's name; a second destination needs a second name
    #[arg(long, default_value = "otlp")]
    pub(crate) name: String,
}
