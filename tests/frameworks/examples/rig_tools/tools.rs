//! Two rig tools: one that knows nothing of the audit, and one that runs its request as the call.

use frameworks::{Billing, answered, failed};
use rig_agent::tool::{Tool, ToolContext, ToolExecutionError};
use serde::Deserialize;
use serde_json::{Value, json};
use tracing_tool_audit::ToolCall;

pub struct SendMail;

#[derive(Deserialize)]
pub struct Mail {
    to: String,
}

impl Tool for SendMail {
    const NAME: &'static str = "send_mail";
    type Args = Mail;
    type Output = String;
    type Error = ToolExecutionError;

    fn description(&self) -> String {
        "Sends a payment reminder".into()
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"to": {"type": "string"}}})
    }

    async fn call(&self, _: &mut ToolContext, mail: Mail) -> Result<String, Self::Error> {
        match mail.to.as_str() {
            "everyone" => Err(ToolExecutionError::refused("one recipient at a time")),
            "slow@example.com" => Err(ToolExecutionError::timeout("the relay did not answer")),
            _ => Ok("on its way".into()),
        }
    }
}

pub struct CreateInvoice {
    pub billing_url: String,
}

#[derive(Deserialize)]
pub struct Order {
    order: String,
}

impl Tool for CreateInvoice {
    const NAME: &'static str = "create_invoice";
    type Args = Order;
    type Output = String;
    type Error = ToolExecutionError;

    fn description(&self) -> String {
        "Bills an order".into()
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"order": {"type": "string"}}})
    }

    async fn call(&self, _: &mut ToolContext, args: Order) -> Result<String, Self::Error> {
        self.post(&args.order).await.map_err(ToolExecutionError::from_error)
    }
}

impl CreateInvoice {
    async fn post(&self, key: &str) -> reqwest::Result<String> {
        let request = frameworks::client()?.post(&self.billing_url).header("idempotency-key", key);
        let call = ToolCall::current().idempotency_key(key).run(request.send(), answered, failed);
        let response = call.await?.error_for_status()?;
        Ok(Billing::invoice_id(&response).unwrap_or_default().to_owned())
    }
}
