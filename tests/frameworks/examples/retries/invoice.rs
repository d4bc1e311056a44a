//! The action that each retry crate is given.

use std::time::Duration;

use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tracing_tool_audit::Attempts;

pub const RETRIES: u32 = 2;
pub const PAUSE: Duration = Duration::from_millis(10);

pub struct Invoice {
    pub url: String,
    pub key: String,
    /// For each attempt.
    pub timeout: Duration,
}

impl Invoice {
    pub fn attempts(&self) -> Attempts {
        Attempts::new("billing.create_invoice").idempotency_key(&self.key).arguments(&self.body())
    }

    pub fn request(&self, client: &Client) -> RequestBuilder {
        client.post(&self.url).header("idempotency-key", &self.key).json(&self.body())
    }

    fn body(&self) -> Value {
        json!({"order": self.key, "amount": 250})
    }
}
