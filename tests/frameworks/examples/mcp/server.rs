//! An MCP server whose `call_tool` audits every tool that it routes to.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, schemars, tool, tool_handler, tool_router};
use serde_json::json;
use tracing::Instrument;
use tracing_tool_audit::ToolCall;

use super::audit::{call_span, record_result};

#[derive(Default)]
pub struct Invoices {
    created: AtomicU64,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NewInvoice {
    /// The same for every attempt at one invoice.
    #[expect(dead_code, reason = "this server has no guard, so only the audit reads it")]
    key: String,
    account: String,
}

#[tool_router]
impl Invoices {
    #[tool(description = "Bills an account")]
    async fn create_invoice(
        &self,
        Parameters(invoice): Parameters<NewInvoice>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let error = |text| CallToolResult::error(vec![ContentBlock::text(text)]);
        match invoice.account.as_str() {
            "closed" => {
                ToolCall::current().outcome("rejected");
                return error("the account is closed");
            }
            "flaky" => return error("the ledger did not answer"),
            // Takes until the client has given up, and then goes on all the same.
            "slow" => context.ct.cancelled().await,
            _ => {}
        }
        let number = self.created.fetch_add(1, Relaxed) + 1;
        CallToolResult::structured(json!({"id": format!("inv-{number}")}))
    }

    #[tool(description = "Counts the invoices", annotations(read_only_hint = true))]
    fn count_invoices(&self) -> String {
        self.created.load(Relaxed).to_string()
    }
}

#[tool_handler]
impl ServerHandler for Invoices {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let span = call_span(&request, self.get_tool(&request.name).as_ref());
        let call = ToolCallContext::new(self, request, context);
        let response = Self::tool_router().call(call).instrument(span.clone()).await;
        match &response {
            Ok(CallToolResponse::Complete(result)) => record_result(&span, result),
            // A request for input, or a task: the tool has not finished.
            Ok(_) => {}
            Err(error) => _ = span.record("error", &*error.message),
        }
        response
    }
}
