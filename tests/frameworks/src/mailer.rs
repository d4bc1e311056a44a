//! A mail service on a loopback port, which takes many mails in one request.

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// Gives the URL of a service that refuses addresses with no `@`, and says nothing of `lost@…`.
/// It answers in another order than it was asked in.
pub async fn start_mailer() -> std::io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/mails", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, Router::new().route("/mails", post(send))).into_future());
    Ok(url)
}

async fn send(Json(mails): Json<Vec<Value>>) -> Json<Vec<Value>> {
    let receipt = |(number, mail): (usize, &Value)| {
        let status = match mail["to"].as_str()?.split_once('@') {
            Some(("lost", _)) => return None,
            Some(_) => json!({"sent": format!("m-{number}")}),
            None => json!({"refused": "not an address"}),
        };
        Some(json!({"key": mail["key"], "status": status}))
    };
    Json(mails.iter().enumerate().rev().filter_map(receipt).collect())
}
