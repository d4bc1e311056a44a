//! Runs the command of `watch --exec`, on a thread of its own so that it holds up no alarm.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::command::text::{count, note, span};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// While the input goes on, a finding is never given up.
const TRIES_AT_THE_END: u32 = 4;

pub(super) struct Exec {
    findings: Sender<String>,
    /// Gives the number of findings that the command never took.
    thread: JoinHandle<u64>,
}

impl Exec {
    pub(super) fn start(command: String) -> Self {
        let (findings, received) = mpsc::channel();
        Self { findings, thread: std::thread::spawn(move || run_each(&command, &received)) }
    }

    pub(super) fn send(&self, json: String) {
        let _ = self.findings.send(json);
    }

    pub(super) fn finish(self) -> Result<()> {
        drop(self.findings);
        let given_up = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        ensure!(
            given_up == 0,
            "--exec kept failing, and has not taken {}",
            count(given_up, "finding")
        );
        Ok(())
    }
}

struct Retry {
    json: String,
    tries: u32,
    due: Instant,
}

/// A finding whose command failed waits its turn again, and holds up no other.
fn run_each(command: &str, findings: &Receiver<String>) -> u64 {
    let (mut retries, mut given_up) = (VecDeque::<Retry>::new(), 0);
    loop {
        let pause = retries
            .front()
            .map_or(LONGEST_PAUSE, |next| next.due.saturating_duration_since(Instant::now()));
        let (json, tries) = match findings.recv_timeout(pause) {
            Ok(json) => (json, 0),
            Err(why) => match (retries.pop_front(), why) {
                (None, RecvTimeoutError::Timeout) => continue,
                (None, RecvTimeoutError::Disconnected) => return given_up,
                (Some(retry), RecvTimeoutError::Disconnected)
                    if retry.tries >= TRIES_AT_THE_END =>
                {
                    given_up += 1;
                    continue;
                }
                (Some(retry), _) => {
                    std::thread::sleep(retry.due.saturating_duration_since(Instant::now()));
                    (retry.json, retry.tries)
                }
            },
        };
        if let Err(error) = run(command, &json) {
            let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(tries)).min(LONGEST_PAUSE);
            note(&format!("--exec failed ({error:#}); trying again in {}", span(pause)));
            let due = Instant::now() + pause;
            retries.insert(
                retries.partition_point(|other| other.due <= due),
                Retry { json, tries: tries + 1, due },
            );
        }
    }
}

fn run(command: &str, json: &str) -> Result<()> {
    let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["/bin/sh", "-c"] };
    // What it prints must not get among the findings.
    let child = Command::new(shell)
        .args([flag, command])
        .stdin(Stdio::piped())
        .stdout(io::stderr())
        .spawn();
    let mut child = child.context("cannot start a shell")?;
    if let Some(mut stdin) = child.stdin.take() {
        // It may never read its input, which is its own affair.
        let json = json.to_owned();
        std::thread::spawn(move || stdin.write_all(json.as_bytes()));
    }
    let began = Instant::now();
    while began.elapsed() < TIME_LIMIT {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{status}");
            return Ok(());
        }
        std::thread::sleep((began.elapsed() / 10).max(Duration::from_millis(1)));
    }
    child.kill().and_then(|()| child.wait())?;
    bail!("it took more than {}", span(TIME_LIMIT))
}
