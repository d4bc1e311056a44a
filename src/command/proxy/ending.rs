//! Sees which side ends the session, and takes the server down in steps.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use super::server::{self, Server};
use super::session::Session;
use super::signals::Signals;
use super::wire;

/// How long a server has to end once the host has gone, and how long if it has requests to answer.
const TO_END: Duration = Duration::from_secs(2);
pub(super) const TO_FINISH: Duration = Duration::from_secs(5);
/// And before that, if it has yet to say a word. `npx` or `uvx` may still be fetching it.
const TO_START: Duration = Duration::from_secs(30);
/// For each later step. The official clients kill us two seconds after their SIGTERM.
pub(super) const MOMENT: Duration = Duration::from_secs(1);

pub(super) enum Ended {
    /// With our exit status.
    Host(u8),
    Server(ExitStatus),
}

/// Leaves none of the server's processes.
pub(super) async fn until_either_ends(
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

pub(super) async fn close(session: &Session, why: String) {
    session.end_calls(why);
    until(MOMENT / 2, || !session.has_calls()).await;
}

pub(super) async fn until(limit: Duration, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() && began.elapsed() < limit {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
