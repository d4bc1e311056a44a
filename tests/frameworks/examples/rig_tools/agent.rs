//! An ordinary rig agent, on rig's scripted model.

use rig_agent::Agent;
use rig_agent::agent::AgentBuilder;
use rig_agent::test_utils::{MockCompletionModel, MockTurn};
use rig_core::message::{AssistantContent, ToolName};
use serde_json::Value;
use tracing::Instrument;
use tracing_tool_audit::run_span;

use super::tools::{CreateInvoice, SendMail};

pub fn build(model: MockCompletionModel, billing_url: &str) -> Agent {
    AgentBuilder::new(model)
        .tool(SendMail)
        .tool(CreateInvoice { billing_url: billing_url.into() })
        .record_content_telemetry(true)
        .default_max_turns(10)
        .build()
}

pub async fn run(agent: &Agent, run_id: &str) -> anyhow::Result<()> {
    let run = async { agent.prompt("Bill the open orders").tool_concurrency(2).await };
    run.instrument(run_span!("agent", run_id)).await?;
    Ok(())
}

/// A model that asks for each batch of tool calls in one turn, as `call-1`, `call-2` and so on.
pub fn scripted_model(batches: &[&[(&str, Value)]]) -> MockCompletionModel {
    let mut calls = 0;
    let mut call = |(tool, arguments): &(&str, Value)| {
        calls += 1;
        let tool = ToolName::new(*tool).expect("the tool has a name");
        AssistantContent::tool_call(format!("call-{calls}"), tool, arguments.clone())
    };
    let turns = batches.iter().map(|batch| MockTurn::from_contents(batch.iter().map(&mut call)));
    MockCompletionModel::from_turns(turns.chain([MockTurn::text("Done.")]))
}
