//! The stdio transport, with standard output kept for the protocol.

use std::io;
use std::os::fd::AsFd;

use tokio::fs::File;
use tokio::io::Stdin;

/// Use it in place of `rmcp::transport::stdio()`, before anything prints. From then on, whatever
/// is written to standard output (a record, a log line, a `println!`) goes to standard error.
pub fn private_stdio() -> io::Result<(Stdin, File)> {
    let protocol = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((tokio::io::stdin(), File::from_std(protocol.into())))
}
