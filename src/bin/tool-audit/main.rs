//! The `tool-audit` command. It reads files and renders answers; the rules are the library's.

mod answer;
mod args;
mod commands;
mod export;
mod input;
mod render;
mod searchable;
mod text;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Status;

fn main() -> ExitCode {
    match commands::run(args::Cli::parse().command) {
        Ok(Status::Clear) => ExitCode::SUCCESS,
        Ok(Status::NeedsAttention) => ExitCode::from(1),
        Err(error) => {
            text::note(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
