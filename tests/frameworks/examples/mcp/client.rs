//! An MCP client that audits its calls to a server in a child process.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;
use tokio::process::{Child, Command};
use tokio::time::error::Elapsed;
use tokio::time::timeout;
use tracing_tool_audit::Ending;

use super::audit::{ending, open};

pub struct Client {
    server: Child,
    session: RunningService<RoleClient, ()>,
    tools: Vec<Tool>,
}

impl Client {
    pub async fn start(server: &mut Command) -> Result<Self> {
        let mut server =
            server.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let pipes = server.stdout.take().zip(server.stdin.take()).context("no pipes")?;
        let session = ().serve(pipes).await?;
        let tools = session.list_all_tools().await?;
        Ok(Self { server, session, tools })
    }

    pub async fn call(&self, tool: &str, input: Value, limit: Duration) -> Result<CallToolResult> {
        let request = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(serde_json::from_value(input)?);

        let call = open(&request, self.tools.iter().find(|known| known.name == tool));
        let answer = async { Ok(timeout(limit, self.session.call_tool(request)).await??) };
        call.run(answer, ending, failed).await
    }

    /// Ends the session, and waits for the server to end too.
    pub async fn stop(mut self) -> Result<()> {
        self.session.cancel().await?;
        anyhow::ensure!(self.server.wait().await?.success(), "the server failed");
        Ok(())
    }
}

fn failed(error: &anyhow::Error) -> Ending {
    if error.is::<Elapsed>() { Ending::timeout() } else { Ending::unknown() }
}
