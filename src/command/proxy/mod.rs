//! `tool-audit proxy`: relays MCP between a host and a server on stdio, and hands each tool call to
//! the guard. It has no rule of its own for a repeat.
//!
//! `wire` moves lines, `audit` records and guards a call, and `session` knows what the messages mean.
//! All of it runs on one thread, so a message is dealt with whole before the next is looked at.

mod audit;
mod ending;
mod notes;
mod server;
mod session;
mod signals;
mod wire;

use std::ffi::OsString;
use std::rc::Rc;

use anyhow::{Context, Result};
use tokio::task::{LocalSet, spawn_local};

use self::audit::Audit;
use self::ending::{Ended, MOMENT, TO_FINISH, close, until, until_either_ends};
use self::notes::note;
use self::server::Server;
use self::session::Session;
pub use self::session::play;
use self::signals::Signals;
use self::wire::Outbox;
use super::args::ProxyArgs;
use super::input::Settings;
use super::text::shell_word;

/// Gives the exit status.
pub(super) fn run(args: &ProxyArgs, settings: Settings) -> Result<u8> {
    let command = args.command_as_typed();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let entered = runtime.enter();
    let mut signals = Signals::listen().context("cannot listen for signals")?;
    // First, so that it starts up while the journal is read.
    let server = Server::start(&command);
    let (audit, _subscriber) = Audit::open(args, &command, settings);
    let (to_host, host_writer) = Outbox::new();
    let host_writer = runtime.spawn(host_writer.write_to(wire::stdout()));

    let tasks = LocalSet::new();
    let status = tasks.block_on(&runtime, serve(&command, server, audit, &to_host, &mut signals));
    // This gives each call that is left its record, and each request its error.
    drop(tasks);
    to_host.close();
    runtime.block_on(async {
        let limit = if signals.has_come() { MOMENT / 2 } else { TO_FINISH };
        tokio::select! {
            () = until(limit, || host_writer.is_finished()) => {}
            () = signals.next() => {}
        }
    });
    notes::flush();
    drop(entered);
    // A read of a terminal cannot be cancelled.
    runtime.shutdown_background();
    Ok(status)
}

async fn serve(
    command: &[OsString],
    server: Result<Server>,
    audit: Audit,
    to_host: &Outbox,
    signals: &mut Signals,
) -> u8 {
    let (to_server, server_writer) = Outbox::new();
    let session = Session::new(audit, to_host.clone(), to_server);
    let host = spawn_local(Rc::clone(&session).listen_to_host(wire::stdin()));
    // Its arguments may hold secrets.
    let name = shell_word(&command[0].to_string_lossy());
    let (why, status) = match server {
        Ok(mut server) => {
            let (input, output) = server.pipes();
            spawn_local(server_writer.write_to(input));
            let output = spawn_local(Rc::clone(&session).listen_to_server(output));
            match until_either_ends(&session, &mut server, host, output, signals).await {
                Ended::Host(status) => {
                    close(&session, "the host has ended the session".into()).await;
                    return status;
                }
                Ended::Server(status) => {
                    (format!("the MCP server {name} has ended ({status})"), server::code(status))
                }
            }
        }
        Err(error) => {
            drop(server_writer);
            (format!("cannot start the MCP server {name}: {error:#}"), 127)
        }
    };
    note(&why);
    // A host shows the error of its first request, and often not our standard error.
    until(MOMENT, || session.lines_from_host() > 0).await;
    close(&session, why).await;
    status
}
