//! The command line.

mod evidence;
mod export;
mod proxy;
mod question;
mod resolve;
mod retyped;
mod values;
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
pub(crate) use evidence::{SealArgs, VerifyArgs};
pub(crate) use export::{Condition, DateOrder, DecimalMark, ExportArgs};
pub(crate) use proxy::ProxyArgs;
pub(crate) use question::{BlockedArgs, Output, Question, RuleArgs, Selection};
pub(crate) use resolve::{ResolveArgs, SettleArgs, SubjectArgs, is_unlike_one_id};
pub(crate) use retyped::{RECORDS, Retyped, is_pipe};
pub(crate) use values::duration;
pub(crate) use values::effect_named;
pub(crate) use watch::WatchArgs;

use crate::otlp::Protocol;

/// Answers from tool call records: did it happen once, twice or not at all?
#[derive(Parser)]
#[command(
    name = "tool-audit",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  kubectl logs --selector app=billing --tail=-1 | tool-audit report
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
  tool-audit report /var/lib/billing/audit --since 24h --fail-on duplicated,at_least_once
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
        /// The key under which records have pseudonyms; repeat it for several
        #[arg(long, value_name = "FILE")]
        pseudonym_key: Vec<PathBuf>,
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
        #[command(flatten, next_help_heading = "Storing what the export shows")]
        settle: SettleArgs,
    },

    /// List what a guard would now hand to a person, and how to release it
    #[command(after_help = "\
Examples:
  tool-audit blocked /var/lib/billing/audit
  tool-audit blocked postgres://audit@db/billing --tool 'billing.*' --json")]
    Blocked(BlockedArgs),

    /// Say what you found out about a finding, or that it needs no more attention
    #[command(after_help = "\
Examples:
  tool-audit resolve audit/ --tool bill --key order-7 --happened inv-7 --by on-call --note 'seen in billing'
  tool-audit resolve app.log --resolutions audit.resolutions --tool bill --key order-9 \\
      --undone inv-12 --by on-call --note 'refunded'
  tool-audit resolve audit/ --all --tool bill --since 2h --never --by on-call --note 'was down' --dry-run")]
    Resolve(ResolveArgs),

    /// Give a shared history the calls and resolutions that it lacks. It is safe to run twice
    #[command(after_help = "\
Examples:
  tool-audit import /var/lib/billing/audit --into postgres://billing@db/shop
  tool-audit import replica-1.log replica-2.log --into postgres://billing@db/shop")]
    Import(ImportArgs),

    /// Follow journals and logs, and print each finding as it appears
    #[command(after_help = "\
Examples:
  tool-audit watch /var/lib/billing/audit
  tool-audit watch app.log --fail-on duplicated,at_least_once --exec ./page-on-call")]
    Watch(WatchArgs),

    /// Record and guard the tool calls of an MCP server on stdio
    Proxy(ProxyArgs),

    /// Deliver a journal to an OpenTelemetry Collector
    #[command(after_help = "\
Headers, TLS, compression and the resource come from the standard OTEL_EXPORTER_OTLP_*,
OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES variables.

Examples:
  OTEL_SERVICE_NAME=billing tool-audit forward /var/lib/billing/audit
  tool-audit forward audit/ --once --protocol grpc --endpoint http://collector:4317")]
    Forward(ForwardArgs),

    /// Sign what is new in a journal, and print the seal
    Seal(SealArgs),

    /// Check that a journal is as it was sealed
    Verify(VerifyArgs),

    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  tool-audit completions bash > /etc/bash_completion.d/tool-audit"
    )]
    Completions { shell: clap_complete::Shell },

    /// Print the manual page
    #[command(after_help = "Example:\n  tool-audit man | man -l -")]
    Man,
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

#[derive(Args)]
pub(crate) struct ImportArgs {
    /// Logs, journals or another database
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,

    /// The shared history's database
    #[arg(long, value_name = "URL")]
    pub(crate) into: PathBuf,

    #[command(flatten)]
    pub(crate) rules: RuleArgs,
}
