//! A service that bills an order and mails the receipt.

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::post;
use frameworks::{Billing, answered, failed};
use tokio::net::TcpListener;
use tracing::Instrument;
use tracing::field::Empty;
use tracing_tool_audit::{Attempts, run_span};

#[derive(Clone)]
struct Shop {
    client: reqwest::Client,
    billing_url: String,
}

pub async fn serve(shutdown: impl Future<Output = ()> + Send + 'static) -> anyhow::Result<()> {
    let client = frameworks::client()?;
    let app = Router::new()
        .route("/orders/{order}/invoice", post(bill))
        .layer(middleware::from_fn(in_request_span))
        .with_state(Shop { client, billing_url: std::env::var("BILLING_URL")? });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    Ok(axum::serve(listener, app).with_graceful_shutdown(shutdown).await?)
}

async fn in_request_span(request: Request, next: Next) -> Response {
    let run_id = request.headers().get("x-request-id").and_then(|id| id.to_str().ok());
    let span = run_span!("request", run_id);
    next.run(request).instrument(span).await
}

async fn bill(State(shop): State<Shop>, Path(order): Path<String>) -> Result<String, StatusCode> {
    tracing::info!(order, "billing");
    let id = create_invoice(&shop, &order).await.map_err(|_| StatusCode::BAD_GATEWAY)?;
    tracing::warn!(order, "no address on file, mailing the account's owner");
    send_receipt();
    Ok(id)
}

async fn create_invoice(shop: &Shop, order: &str) -> reqwest::Result<String> {
    let request = shop.client.post(&shop.billing_url).header("idempotency-key", order);
    let attempts = Attempts::new("billing.create_invoice").idempotency_key(order);
    let response = attempts.run(request.send(), answered, failed).await?.error_for_status()?;
    Ok(Billing::invoice_id(&response).unwrap_or_default().to_owned())
}

/// A plain span, as a framework would make it. Unlike `Attempts`, a bare global filter can hide it.
fn send_receipt() {
    let span = tracing::info_span!("send_receipt", tool = "mail.send", outcome = Empty);
    span.record("outcome", "queued");
}
