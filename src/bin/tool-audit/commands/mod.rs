//! One function for each subcommand.

mod ask;
mod exec;
mod forward;
mod reconcile;
mod resolve;
mod seal;
mod show;
mod span_notes;
mod verify;
mod watch;

use anyhow::Result;
use clap::CommandFactory;
use tracing_tool_audit::verdict::Ledger;

use crate::args::{Cli, Command};
use crate::render::{self, View};

pub(crate) enum Status {
    Clear,
    NeedsAttention,
}

pub(crate) fn run(command: Command) -> Result<Status> {
    match command {
        Command::Report(question) => {
            ask::conclude(&question, ask::judge(&question, Ledger::new)?, View::Findings)
        }
        Command::Show { text, pseudonym_key, question } => {
            show::run(&text, &pseudonym_key, &question)
        }
        Command::Reconcile { export, question } => reconcile::run(&export, &question),
        Command::Resolve(args) => resolve::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Forward(args) => forward::run(&args),
        Command::Seal(args) => seal::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tool-audit", &mut script);
            render::to_stdout(|out| out.write_all(&script)).map(|()| Status::Clear)
        }
        Command::Man => {
            render::to_stdout(|out| render::manual(Cli::command(), out)).map(|()| Status::Clear)
        }
    }
}
