use std::process::{Output, Stdio};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, ChildStdout, Command};

use crate::Billing;

/// The axum example's service, in a process of its own that ends with this value.
pub struct ServiceProcess {
    child: Child,
    stdout: BufReader<ChildStdout>,
    address: String,
}

impl ServiceProcess {
    /// Starts it with `RUST_LOG=warn`, and waits until it listens.
    pub async fn start(command: &mut Command, billing: &Billing) -> Result<Self> {
        command.env("RUST_LOG", "warn").env("NO_COLOR", "1").env("BILLING_URL", billing.url());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn()?;
        let stdout = BufReader::new(child.stdout.take().context("no stdout")?);
        let mut service = Self { child, stdout, address: String::new() };
        service.address = service.text_after("listening on ").await?;
        Ok(service)
    }

    /// Asks for an order's invoice. Dropping the socket is a client that disconnects.
    pub async fn request(&self, request_id: &str, order: &str) -> Result<TcpStream> {
        let mut socket = TcpStream::connect(&self.address).await?;
        let request = format!(
            "POST /orders/{order}/invoice HTTP/1.1\r\nhost: shop\r\nconnection: close\r\n\
             x-request-id: {request_id}\r\n\r\n"
        );
        socket.write_all(request.as_bytes()).await?;
        Ok(socket)
    }

    /// The body of the answer to a [`request`](Self::request).
    pub async fn answer(mut socket: TcpStream) -> Result<String> {
        let mut response = String::new();
        socket.read_to_string(&mut response).await?;
        Ok(response.split_once("\r\n\r\n").context("no answer")?.1.to_owned())
    }

    /// Reads standard output up to a line that has `marker`, and gives the rest of that line.
    pub async fn text_after(&mut self, marker: &str) -> Result<String> {
        while let Some(line) = (&mut self.stdout).lines().next_line().await? {
            if let Some((_, rest)) = line.split_once(marker) {
                return Ok(rest.to_owned());
            }
        }
        anyhow::bail!("the service ended without printing {marker:?}")
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        let pid = self.child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(kill_process(pid.context("the service has ended")?, signal)?)
    }

    /// Waits for its end, and gives what it printed that was not read yet.
    pub async fn output(mut self) -> Result<Output> {
        let mut stdout = Vec::new();
        self.stdout.read_to_end(&mut stdout).await?;
        Ok(Output { stdout, ..self.child.wait_with_output().await? })
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }
}
