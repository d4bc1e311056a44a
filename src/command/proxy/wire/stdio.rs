//! Our standard input and output.
//!
//! tokio's own take a trip to another thread for each line, which adds half to what a read costs.
//! They are left for a file or a terminal, which cannot be polled or is shared with a shell.

use tokio::io::{AsyncRead, AsyncWrite};
#[cfg(unix)]
use {
    std::fs::File,
    std::os::fd::{AsFd, OwnedFd},
    std::os::unix::{fs::FileTypeExt, net::UnixStream},
    tokio::net::unix::pipe,
};

pub(crate) fn stdin() -> Box<dyn AsyncRead + Unpin> {
    #[cfg(unix)]
    if let Some(Ok(pipe)) = polled(std::io::stdin()).map(pipe::Receiver::from_owned_fd_unchecked) {
        return Box::new(pipe);
    }
    Box::new(tokio::io::stdin())
}

pub(crate) fn stdout() -> Box<dyn AsyncWrite + Unpin + Send> {
    #[cfg(unix)]
    if let Some(Ok(pipe)) = polled(std::io::stdout()).map(pipe::Sender::from_owned_fd_unchecked) {
        return Box::new(pipe);
    }
    Box::new(tokio::io::stdout())
}

/// If it is a pipe, or a socket as Node.js gives.
#[cfg(unix)]
fn polled(stream: impl AsFd) -> Option<OwnedFd> {
    let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    let kind = file.metadata().ok()?.file_type();
    let stream =
        (kind.is_fifo() || kind.is_socket()).then(|| UnixStream::from(OwnedFd::from(file)))?;
    stream.set_nonblocking(true).ok().map(|()| stream.into())
}

/// Whether the host has closed its end, even if some of its lines have not been read.
pub(crate) fn has_hung_up() -> bool {
    #[cfg(unix)]
    {
        let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
        // SAFETY: it is given one `pollfd`, as the count says.
        unsafe { libc::poll(&raw mut input, 1, 0) };
        input.revents & libc::POLLHUP != 0
    }
    #[cfg(not(unix))]
    false
}
