//! The server's processes. They are a group, since a shell or `npx` passes on no signal.

use std::ffi::OsString;
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

pub(super) struct Server {
    child: Child,
    /// Kills the group when its input closes, as it does even if we are killed. While it lives, the
    /// group's id cannot pass to another.
    #[cfg(unix)]
    watchdog: Option<Child>,
    #[cfg(unix)]
    group: libc::pid_t,
}

impl Server {
    /// Its standard error is ours.
    pub(super) fn start(words: &[OsString]) -> Result<Self> {
        // On Windows, `npx` is `npx.cmd`.
        let program = which::which(&words[0]).ok().context("there is no such program")?;
        let mut command = Command::new(program);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        command.process_group(0);
        let child = command.spawn()?;
        #[cfg(unix)]
        let group = child.id().context("it has no process id")?.cast_signed();
        Ok(Self {
            child,
            #[cfg(unix)]
            watchdog: watchdog(group),
            #[cfg(unix)]
            group,
        })
    }

    pub(super) fn pipes(&mut self) -> (ChildStdin, ChildStdout) {
        self.child.stdin.take().zip(self.child.stdout.take()).expect("they are taken once")
    }

    pub(super) async fn wait(&mut self) -> ExitStatus {
        self.child.wait().await.unwrap_or_default()
    }

    pub(super) fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub(super) fn terminate(&self) {
        #[cfg(unix)]
        self.signal(libc::SIGTERM);
    }

    pub(super) async fn kill(&mut self) -> ExitStatus {
        #[cfg(unix)]
        {
            self.signal(libc::SIGKILL);
            if let Some(watchdog) = &mut self.watchdog {
                _ = watchdog.wait().await;
            }
        }
        _ = self.child.start_kill();
        self.wait().await
    }

    #[cfg(unix)]
    fn signal(&self, signal: libc::c_int) {
        // SAFETY: it takes no pointer.
        unsafe { libc::killpg(self.group, signal) };
    }
}

/// `None` on a system with no shell.
#[cfg(unix)]
fn watchdog(group: libc::pid_t) -> Option<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' TERM INT HUP; read _; kill -s KILL 0"]).env_clear();
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell.process_group(group).spawn().ok()
}

/// As a shell gives it.
pub(super) fn code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}
