//! `tool-audit proxy`: relays MCP between a host and a server on stdio, and hands each tool call to
//! the guard. It has no rule of its own for a repeat.
//!
//! `wire` moves lines, `audit` records and guards a call, and `session` knows what the messages mean.
//! All of it runs on one thread, so a message is dealt with whole before the next is looked at.

mod audit;
mod notes;
mod server;
mod session;
mod signals;
mod wire;

use std::ffi::OsString;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::task::{JoinHandle, LocalSet, spawn_local};

use self::audit::Audit;
use self::notes::note;
use self::server::Server;
use self::session::Session;
pub use self::session::play;
use self::signals::Signals;
use self::wire::Outbox;
use super::args::ProxyArgs;
use super::input::Settings;
use super::text::shell_word;

/// How long a server has to end once the host has gone, and how long if it has requests to answer.
const TO_END: Duration = Duration::from_secs(2);
const TO_FINISH: Duration = Duration::from_secs(5);
/// And before that, if it has yet to say a word. `npx` or `uvx` may still be fetching it.
const TO_START: Duration = Duration::from_secs(30);
/// For each later step. The official clients kill us two seconds after their SIGTERM.
const MOMENT: Duration = Duration::from_secs(1);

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

enum Ended {
    /// With our exit status.
    Host(u8),
    Server(ExitStatus),
}

/// Leaves none of the server's processes.
async fn until_either_ends(
    session: &Session,
    server: &mut Server,
    host: JoinHandle<()>,
    mut output: JoinHandle<()>,
    signals: &mut Signals,
) -> Ended {
    let is_by_host = tokio::select! {
        biased;
        () = signals.next() => true,
        _ = server.wait() => false,
        _ = &mut output => false,
        () = session.to_server.closed() => false,
        _ = host => true,
        () = hung_up_and_stuck(session) => true,
        () = session.to_host.closed() => true,
    };
    if !signals.has_come() {
        tokio::select! {
            () = let_it_end(session, server, is_by_host) => {}
            () = signals.next() => {}
        }
    }
    let own_status = server.status();
    session.to_server.close();
    server.terminate();
    // A shell or `npx` may end before the server under it, which still has the pipe.
    until(MOMENT, || server.status().is_some() && output.is_finished()).await;
    let status = server.kill().await;
    match own_status {
        _ if !is_by_host => Ended::Server(status),
        Some(own) if !own.success() && !signals.has_come() => Ended::Server(own),
        None if !signals.has_come() => Ended::Host(0),
        _ => Ended::Host(server::code(status)),
    }
}

/// The end of the host's input is never reached behind lines that the server does not take.
async fn hung_up_and_stuck(session: &Session) {
    loop {
        let (has_hung_up, lines) = (wire::has_hung_up(), session.lines_from_host());
        tokio::time::sleep(TO_FINISH).await;
        if has_hung_up && lines == session.lines_from_host() {
            return;
        }
    }
}

async fn let_it_end(session: &Session, server: &mut Server, has_host_gone: bool) {
    let mut limit = MOMENT;
    if has_host_gone {
        until(TO_END, || !session.has_unsent_calls()).await;
        session.to_server.close();
        let is_starting = || session.has_open_requests() && !session.has_heard_the_server();
        until(TO_START, || !is_starting() || server.status().is_some()).await;
        limit = if session.has_open_requests() { TO_FINISH } else { TO_END };
    }
    until(limit, || server.status().is_some()).await;
}

async fn close(session: &Session, why: String) {
    session.end_calls(why);
    until(MOMENT / 2, || !session.has_calls()).await;
}

async fn until(limit: Duration, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() && began.elapsed() < limit {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
