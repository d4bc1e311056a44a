//! One function for each subcommand.

mod forward;
mod reconcile;
mod show;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use clap::CommandFactory;
use tracing_tool_audit::verdict::{Action, Ledger, Report};
use wildmatch::WildMatch;

use crate::args::{Cli, Command, Question, Selection};
use crate::findings::Answer;
use crate::input::{self, Reading};
use crate::render::{self, View};

pub(crate) enum Status {
    Clear,
    NeedsAttention,
}

pub(crate) fn run(command: Command) -> Result<Status> {
    match command {
        Command::Report(question) => {
            let (report, reading) = judge(&question, false)?;
            conclude(
                &question,
                Answer::new(report, reading, None, &question.selection),
                View::Findings,
            )
        }
        Command::Show { text, question } => show::run(&text, &question),
        Command::Reconcile { export, question } => reconcile::run(&export, &question),
        Command::Forward(args) => forward::run(&args),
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

/// Reads and judges every record, and keeps the actions of the selected tools.
fn judge(question: &Question, keep_records: bool) -> Result<(Report, Reading)> {
    let Selection { tool, since, until, allow_empty } = &question.selection;
    ensure!(
        since.zip(*until).is_none_or(|(since, until)| since <= until),
        "--since is after --until"
    );
    let rules = question.rules.rules()?;
    let keep_records = keep_records || question.output.html.is_some();
    let mut ledger = if keep_records { Ledger::keeping_records(rules) } else { Ledger::new(rules) };
    let reading = input::read(&question.paths, &mut ledger)?;
    let mut report = ledger.judge();

    if report.records() == 0 && !allow_empty {
        reading.damage.iter().for_each(|damage| render::note(&damage.to_string()));
        bail!(
            "found no tool call record ({} other lines); --allow-empty takes that as an answer",
            reading.skipped
        );
    }
    if !tool.is_empty() {
        let globs: Vec<_> = tool.iter().map(|glob| WildMatch::new(glob)).collect();
        let is_selected = |action: Action<'_>| {
            globs.iter().any(|glob| glob.matches(action.tool().unwrap_or_default()))
        };
        if !report.actions().any(is_selected) && !allow_empty {
            let tools: BTreeSet<_> = report.actions().filter_map(Action::tool).collect();
            bail!("--tool matches no record; the tools are {}", render::list(tools, 30));
        }
        report.retain(is_selected);
    }
    Ok((report, reading))
}

fn conclude(question: &Question, answer: Answer, view: View) -> Result<Status> {
    render::answer(&answer, &question.output, view)?;
    Ok(if answer.fails_on(&question.output.fail_on) {
        Status::NeedsAttention
    } else {
        Status::Clear
    })
}
