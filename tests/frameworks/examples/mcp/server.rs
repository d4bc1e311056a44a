//! An MCP server whose `call_tool` audits every tool that it routes to.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, schemars, tool, tool_handler, tool_router};
use serde_json::json;
use tracing_tool_audit::{Ending, ToolCall};

use super::audit::{ending, open};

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
                ToolCall::current().end(Ending::rejected());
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
        let call = open(&request, self.get_tool(&request.name).as_ref());
        let (router, context) = (Self::tool_router(), ToolCallContext::new(self, request, context));
        let responded = |response: &CallToolResponse| match response {
            CallToolResponse::Complete(result) => ending(result),
            _ => Ending::unknown().with_outcome("unreported"),
        };
        call.run(router.call(context), responded, |_| Ending::unknown()).await
    }
}
