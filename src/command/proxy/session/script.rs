//! The fuzzer's way into a session.

use std::path::Path;
use std::time::Duration;

use tokio::task::{LocalSet, yield_now};

use super::Session;
use crate::command::args::ProxyArgs;
use crate::command::input::Settings;
use crate::command::proxy::audit::Audit;
use crate::command::proxy::ending::until;
use crate::command::proxy::wire::{Outbox, Outline};

/// Takes each line after a `<` as the server's and any other as the host's. Gives all that the host
/// and the server are sent.
pub fn play(script: &[u8], journal: &Path) -> std::io::Result<[Vec<u8>; 2]> {
    let args = ProxyArgs { journal: Some(journal.into()), ..ProxyArgs::default() };
    let (audit, _subscriber) = Audit::open(&args, &[], Settings::default());
    let ((to_host, host_writer), (to_server, server_writer)) = (Outbox::new(), Outbox::new());
    let (runtime, tasks) =
        (tokio::runtime::Builder::new_current_thread().enable_time().build()?, LocalSet::new());
    let session = Session::new(audit, to_host.clone(), to_server.clone());
    tasks.block_on(&runtime, async move {
        for line in script.split_inclusive(|&byte| byte == b'\n') {
            Outline::of(&line[..line.len() / 2], &line[line.len() / 2..]);
            match line.strip_prefix(b"<") {
                Some(line) => session.take_server_line(line),
                None => session.take_host_line(line).await,
            }
            yield_now().await;
            until(Duration::from_millis(10), || !session.has_unsent_calls()).await;
        }
        session.end_calls("the script has ended".into());
        until(Duration::from_millis(10), || !session.has_calls()).await;
    });
    let _entered = runtime.enter();
    drop(tasks);
    let mut sent = [Vec::new(), Vec::new()];
    for ((outbox, writer), sent) in
        [(to_host, host_writer), (to_server, server_writer)].into_iter().zip(&mut sent)
    {
        outbox.close();
        runtime.block_on(writer.write_to(sent));
    }
    Ok(sent)
}
