//! One function for each subcommand.

mod ask;
mod batch;
mod blocked;
mod blocks;
mod exec;
mod forward;
mod import;
mod keep;
pub(super) mod reconcile;
mod resolve;
mod resolve_all;
mod seal;
mod settle;
mod show;
mod span_notes;
mod status;
mod verify;
mod watch;
mod watch_notes;

use anyhow::Result;
use clap::CommandFactory;
pub(crate) use status::Status;

use crate::command::args::{Cli, Command, RuleArgs};
use crate::command::input::Settings;
use crate::command::proxy;
use crate::command::render::{self, View};

pub(crate) fn run(command: Command) -> Result<Status> {
    match command {
        Command::Report(question) => {
            let answer = ask::judge(&question, |rules| ask::ledger(&question, rules, &[]))?;
            ask::conclude(&question, answer, View::Findings)
        }
        Command::Show { text, pseudonym_key, question } => {
            show::run(&text, &pseudonym_key, &question)
        }
        Command::Reconcile { export, settle, question } => {
            if let (Some(by), Some(note)) = (&settle.by, &settle.note) {
                keep::check_filled_in(by, note, question.rules.resolutions.as_deref())?;
            }
            let mut answer = reconcile::judge(&export, &question)?;
            if settle.settle {
                settle::run(&mut answer, &question, &settle)?;
            }
            ask::conclude(&question, answer, View::Findings)
        }
        Command::Blocked(args) => blocked::run(args),
        Command::Resolve(args) => resolve::run(args),
        Command::Import(args) => import::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Proxy(args) => {
            let file = RuleArgs { config: args.config.clone(), ..RuleArgs::default() };
            proxy::run(&args, Settings::read(&file)?).map(Status::OfServer)
        }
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
