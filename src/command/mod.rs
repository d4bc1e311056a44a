//! The `tool-audit` command. It reads files and renders answers, and leaves every rule to the
//! library.
//!
//! Dependencies point one way: `args`, then `input` and `export`, then `answer`, then `render`.
//! The `subcommands` put them together. The `proxy` uses only `args` and `input`.
//!
//! It is a module of the library so that the fuzzer can reach it, and is no part of the API.

mod answer;
mod args;
mod export;
pub mod for_fuzzing;
mod input;
mod proxy;
mod render;
mod searchable;
mod subcommands;
mod text;
mod url;

use std::process::ExitCode;

use clap::Parser;

use self::subcommands::Status;

/// Runs the command with the arguments of this process.
pub fn main() -> ExitCode {
    let command = args::Cli::parse_from(url::arguments()).command;
    // The proxy has work to do on a signal.
    #[cfg(unix)]
    if !matches!(command, args::Command::Proxy(_)) {
        end_on_signals_as_process_1();
    }
    match subcommands::run(command) {
        Ok(Status::Clear) => ExitCode::SUCCESS,
        Ok(Status::NeedsAttention) => ExitCode::from(1),
        Ok(Status::OfServer(code)) => ExitCode::from(code),
        Err(error) => {
            text::note(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

/// A container's first process gets only the signals that it has a handler for.
#[cfg(unix)]
fn end_on_signals_as_process_1() {
    extern "C" fn end(signal: libc::c_int) {
        // SAFETY: `_exit` may be called in a signal handler.
        unsafe { libc::_exit(128 + signal) }
    }
    for signal in [libc::SIGTERM, libc::SIGINT].into_iter().filter(|_| std::process::id() == 1) {
        // SAFETY: `end` is a handler of the type that `signal` expects.
        unsafe { libc::signal(signal, end as *const () as libc::sighandler_t) };
    }
}
