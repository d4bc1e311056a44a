//! Kills a worker in the middle of a call, and shows the record that the journal makes of it.

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use tracing_subscriber::prelude::*;
use tracing_tool_audit::journal::{Entry, Reader};
use tracing_tool_audit::{Journal, tool_call};

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(dir) = std::env::args_os().nth(1) {
        return work(dir.as_ref());
    }

    let dir = tempfile::tempdir()?;
    let mut worker = Command::new(std::env::current_exe()?)
        .arg(dir.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut said = String::new();
    BufReader::new(worker.stdout.take().ok_or("no pipe")?).read_line(&mut said)?;
    println!("The worker says: {said}");
    show("While it runs", dir.path())?;

    worker.kill()?;
    worker.wait()?;
    show("After kill -9", dir.path())?;

    let _next_start = Journal::open(&dir)?;
    show("After the next start", dir.path())
}

fn work(dir: &Path) -> Result<(), Box<dyn Error>> {
    let audit = tracing_tool_audit::layer().with_journal(Journal::open(dir)?);
    tracing_subscriber::registry().with(audit).init();

    let _call = tool_call!(tool = "deploy.release", idempotency_key = "release-42", attempt = 1);
    println!("the request is out, and I am waiting for the answer");
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

fn show(when: &str, dir: &Path) -> Result<(), Box<dyn Error>> {
    for entry in Reader::open(dir)? {
        match entry? {
            Entry::Open(record) => println!("{when}, the call is open:\n{record}\n"),
            Entry::Interrupted(record) => println!("{when}, it awaits recovery:\n{record}\n"),
            Entry::Closed(record) => println!("{when}, its record is in a segment:\n{record}"),
            other => println!("{when}: {other:?}"),
        }
    }
    Ok(())
}
