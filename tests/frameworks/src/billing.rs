//! The other system: a billing service on a loopback port, which misbehaves by a script.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::eventually;

/// What the service does with one request.
#[derive(Clone, Copy, Debug)]
pub enum Turn {
    /// Creates the invoice, or replays the one that has the request's key.
    Answer,
    /// The same, but holds the answer back until [`Billing::release`].
    Stall,
    /// Creates an invoice even if the key has one.
    IgnoreKey,
    /// Does nothing, and answers with this status.
    Status(u16),
    /// The same, marked as the replay of an earlier answer.
    ReplayedStatus(u16),
}

const REPLAYED: [(&str, &str); 1] = [("idempotent-replayed", "true")];

#[derive(Clone)]
pub struct Billing {
    url: String,
    books: Arc<Mutex<Books>>,
    released: watch::Sender<bool>,
}

#[derive(Default)]
struct Books {
    script: VecDeque<Turn>,
    requests: usize,
    /// The key of each invoice, in the order of their ids.
    keys: Vec<String>,
}

impl Billing {
    /// Requests beyond the script get [`Turn::Answer`].
    pub async fn start(script: impl IntoIterator<Item = Turn>) -> std::io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let books = Books { script: script.into_iter().collect(), ..Books::default() };
        let billing = Self {
            url: format!("http://{}/invoices", listener.local_addr()?),
            books: Arc::new(Mutex::new(books)),
            released: watch::Sender::new(false),
        };
        let app = Router::new().route("/invoices", post(handle)).with_state(billing.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(billing)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn requests(&self) -> usize {
        self.books.lock().unwrap().requests
    }

    /// The ids of the invoices that really exist under this key.
    pub fn invoices(&self, key: &str) -> Vec<String> {
        self.books.lock().unwrap().invoices(key)
    }

    /// Waits until this many requests have arrived and had their effect.
    pub async fn received(&self, requests: usize) {
        eventually("the request reaches billing", || self.requests() >= requests).await;
    }

    /// Lets the stalled answers go.
    pub fn release(&self) {
        self.released.send_replace(true);
    }

    /// The id of the invoice that an answer names.
    pub fn invoice_id(response: &reqwest::Response) -> Option<&str> {
        response.headers().get(LOCATION)?.to_str().ok()?.strip_prefix("/invoices/")
    }
}

async fn handle(State(billing): State<Billing>, headers: HeaderMap) -> Response {
    let key = headers.get("idempotency-key").and_then(|key| key.to_str().ok());
    let (turn, response) = billing.books.lock().unwrap().take_turn(key.unwrap_or_default());
    if matches!(turn, Turn::Stall) {
        _ = billing.released.subscribe().wait_for(|released| *released).await;
    }
    response
}

impl Books {
    fn take_turn(&mut self, key: &str) -> (Turn, Response) {
        self.requests += 1;
        let turn = self.script.pop_front().unwrap_or(Turn::Answer);
        let status = |code| StatusCode::from_u16(code).unwrap();
        let location = |id| [(LOCATION, format!("/invoices/{id}"))];
        let response = match (turn, self.invoices(key).pop()) {
            // With a `Location`, so that a client which follows redirects would follow this one.
            (Turn::Status(code), _) => (status(code), [(LOCATION, "/invoices")]).into_response(),
            (Turn::ReplayedStatus(code), _) => (status(code), REPLAYED).into_response(),
            (Turn::Answer | Turn::Stall, Some(id)) => {
                (StatusCode::CREATED, location(id), REPLAYED).into_response()
            }
            _ => {
                self.keys.push(key.to_owned());
                (StatusCode::CREATED, location(format!("inv-{}", self.keys.len()))).into_response()
            }
        };
        (turn, response)
    }

    fn invoices(&self, key: &str) -> Vec<String> {
        let held = self.keys.iter().zip(1..).filter(|(held, _)| *held == key);
        held.map(|(_, number)| format!("inv-{number}")).collect()
    }
}
