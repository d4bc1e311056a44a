//! `seal`: seals a journal, once or at intervals, or makes a key to seal with.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::Status;
use crate::command::args::SealArgs;
use crate::command::input::{self, keys};
use crate::command::text::note;
use crate::journal::seal::{PrivateKey, Sealed, Sealer};

pub(super) fn run(args: &SealArgs) -> Result<Status> {
    match (&args.new_key, &args.dir, &args.key) {
        (Some(path), ..) => new_key(path),
        (None, Some(dir), Some(key)) => seal(dir, keys::private_key(key)?, args.every),
        _ => bail!("expected a directory and --key, or --new-key"),
    }
}

fn new_key(path: &Path) -> Result<Status> {
    // With `> seal.pub`, the shell has just emptied what may be the only copy of the public key.
    if path.is_file()
        && let Ok(key) = keys::private_key(path)
    {
        print(format_args!("{}\n", key.public()))?;
        bail!("{} already holds a key, which is kept; its public key was printed", path.display());
    }
    print(format_args!("{}\n", PrivateKey::create(path)?.public()))?;
    Ok(Status::Clear)
}

fn seal(dir: &Path, key: PrivateKey, every: Option<Duration>) -> Result<Status> {
    ensure!(every != Some(Duration::ZERO), "--every has to be longer than zero");
    ensure!(input::may_be_journal(dir)?, "{} is not a journal's directory", dir.display());
    let public = key.public().clone();
    let mut sealer = Sealer::open(dir, key)?;
    let Some(period) = every else { return announce(&sealer.seal()?) };
    note(&format!("sealing {} for {public}; it is safe to stop at any time", dir.display()));
    loop {
        let began = Instant::now();
        match sealer.seal() {
            Ok(sealed) => _ = announce(&sealed)?,
            Err(error) => note(&format!("{error}; trying again")),
        }
        std::thread::sleep(period.saturating_sub(began.elapsed()));
    }
}

fn announce(sealed: &Sealed) -> Result<Status> {
    sealed.troubles.iter().for_each(|trouble| note(&trouble.to_string()));
    print(&sealed.seal)?;
    Ok(if sealed.troubles.is_empty() { Status::Clear } else { Status::NeedsAttention })
}

/// Here a closed pipe is an error, since the anchors would be lost in silence.
fn print(text: impl Display) -> Result<()> {
    let mut out = io::stdout().lock();
    let written = out.write_all(text.to_string().as_bytes()).and_then(|()| out.flush());
    written.context("cannot write to standard output")
}
