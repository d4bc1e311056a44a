//! A billing service on a loopback port, with the faults that real ones have.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Request, Response, Server};

/// Its first invoice is created, and the answer never comes.
const SLOW_ACCOUNTS: [&str; 2] = ["ACC-1187", "ACC-5005"];
/// Served by a replica that does not check idempotency keys.
const UNGUARDED_ACCOUNT: &str = "ACC-3003";
const CLOSED_ACCOUNT: &str = "ACC-4004";

#[derive(Clone)]
pub(crate) struct Invoice {
    pub(crate) id: String,
    pub(crate) key: String,
    pub(crate) account: String,
    pub(crate) amount: f64,
}

pub(crate) struct Billing {
    pub(crate) url: String,
    invoices: Arc<Mutex<Vec<Invoice>>>,
}

impl Billing {
    pub(crate) fn start() -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let server = Server::http("127.0.0.1:0")?;
        let url = format!("http://{}/invoices", server.server_addr());
        let billing = Self { url, invoices: Arc::default() };
        let invoices = Arc::clone(&billing.invoices);
        std::thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut request in server.incoming_requests() {
                match create_invoice(&mut request, &mut invoices.lock().unwrap()) {
                    Some((status, body)) => {
                        let _ = request.respond(
                            Response::from_string(body.to_string()).with_status_code(status),
                        );
                    }
                    None => unanswered.push(request),
                }
            }
        });
        Ok(billing)
    }

    pub(crate) fn invoices(&self) -> Vec<Invoice> {
        self.invoices.lock().unwrap().clone()
    }

    /// What the service's "export" button gives.
    pub(crate) fn export_csv(&self) -> String {
        let row =
            |Invoice { id, key, account, amount }| format!("{id},{key},{account},{amount:.2}\n");
        let rows: String = self.invoices().into_iter().map(row).collect();
        format!("invoice,idempotency_key,account,amount\n{rows}")
    }
}

/// The status and body of the answer, if there is to be one.
fn create_invoice(request: &mut Request, invoices: &mut Vec<Invoice>) -> Option<(u16, Value)> {
    let header = request.headers().iter().find(|header| header.field.equiv("Idempotency-Key"));
    let key = header.map(|header| header.value.to_string()).unwrap_or_default();
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let (Some(account), Some(amount)) = (body["account"].as_str(), body["amount"].as_f64()) else {
        return Some((400, json!({"error": "an invoice needs an account and an amount"})));
    };
    if account == CLOSED_ACCOUNT {
        return Some((422, json!({"error": "the account is closed"})));
    }
    if let Some(earlier) = invoices.iter().find(|invoice| invoice.key == key)
        && account != UNGUARDED_ACCOUNT
    {
        return Some((200, json!({"id": earlier.id})));
    }
    let id = format!("inv-{}", 5520 + invoices.len());
    invoices.push(Invoice { id: id.clone(), key, account: account.to_owned(), amount });
    (!SLOW_ACCOUNTS.contains(&account)).then(|| (201, json!({"id": id})))
}
