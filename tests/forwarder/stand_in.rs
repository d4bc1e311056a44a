use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::collector::logs::v1::{
    ExportLogsPartialSuccess, ExportLogsServiceRequest, ExportLogsServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use prost::Message;
use tracing_tool_audit::otlp::{Builder, Forwarder, Protocol};
use tracing_tool_audit::{Journal, layer, tool_call};

use crate::support::*;

pub(crate) const LONG: Duration = Duration::from_secs(120);
pub(crate) const PROTOCOLS: [Protocol; 2] = [Protocol::HttpProtobuf, Protocol::Grpc];

#[derive(Clone)]
pub(crate) enum Reply {
    /// Rejecting so many records.
    Accept(i64),
    /// An HTTP status, with headers and a body.
    Raw(u16, Vec<(&'static str, String)>, &'static str),
    HangUp,
    Stall,
}

impl Reply {
    /// The status or code, whichever the protocol has.
    pub(crate) fn refuse(protocol: Protocol, status: u16, code: u8, why: &'static str) -> Self {
        match protocol {
            Protocol::Grpc => Self::Raw(
                200,
                vec![("grpc-status", code.to_string()), ("grpc-message", why.into())],
                "",
            ),
            _ => Self::Raw(status, Vec::new(), why),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) at: Instant,
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) resource: Vec<KeyValue>,
    pub(crate) logs: Vec<LogRecord>,
    pub(crate) accepted: bool,
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    /// After the script, the reply to a request that holds one of these outcomes.
    refused: Option<(Vec<String>, Reply)>,
    seen: Vec<Seen>,
}

/// Gives the replies of its script, and then accepts everything.
pub(crate) struct StandIn {
    pub(crate) url: String,
    protocol: Protocol,
    state: Arc<Mutex<State>>,
}

impl StandIn {
    pub(crate) fn start(protocol: Protocol, script: impl IntoIterator<Item = Reply>) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let state = Arc::new(Mutex::new(State {
            script: script.into_iter().collect(),
            ..State::default()
        }));
        let stand_in = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            protocol,
            state: state.clone(),
        };
        let serve = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            loop {
                let (io, state) = (TokioIo::new(listener.accept().await.unwrap().0), state.clone());
                let service = hyper::service::service_fn(move |request| {
                    answer(request, protocol, state.clone())
                });
                match protocol {
                    Protocol::Grpc => drop(tokio::spawn(
                        hyper::server::conn::http2::Builder::new(TokioExecutor::new())
                            .serve_connection(io, service),
                    )),
                    _ => drop(tokio::spawn(
                        hyper::server::conn::http1::Builder::new().serve_connection(io, service),
                    )),
                }
            }
        };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap()
                .block_on(serve)
        });
        stand_in
    }

    pub(crate) fn refusing(protocol: Protocol, outcomes: &[String], reply: Reply) -> Self {
        Self::start(protocol, []).then_refusing(outcomes, reply)
    }

    pub(crate) fn then_refusing(self, outcomes: &[String], reply: Reply) -> Self {
        self.state.lock().unwrap().refused = Some((outcomes.to_vec(), reply));
        self
    }

    pub(crate) fn forwarder(&self, errors: &Errors) -> Builder {
        Forwarder::builder()
            .with_endpoint(&self.url)
            .with_protocol(self.protocol)
            .with_error_handler(errors.handler())
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.state.lock().unwrap().seen.clone()
    }

    /// The outcomes of the records that it accepted.
    pub(crate) fn accepted(&self) -> Vec<String> {
        let logs = self.seen().into_iter().filter(|seen| seen.accepted).flat_map(|seen| seen.logs);
        logs.map(|log| text(&log.attributes, "tool_audit.outcome")).collect()
    }
}

pub(crate) fn text(attributes: &[KeyValue], key: &str) -> String {
    match attributes
        .iter()
        .find(|attribute| attribute.key == key)
        .and_then(|attribute| attribute.value.clone()?.value)
    {
        Some(any_value::Value::StringValue(text)) => text,
        other => panic!("{key} is {other:?}"),
    }
}

/// Journals a call for each number, with that number as its outcome.
pub(crate) fn journal_calls(dir: &Path, calls: std::ops::Range<u32>) -> Vec<String> {
    with_layer(layer().with_journal(Journal::open(dir).unwrap()), || {
        calls.clone().for_each(|n| drop(tool_call!(outcome = n)))
    });
    calls.map(|n| n.to_string()).collect()
}

type Body = http_body_util::combinators::BoxBody<Bytes, Infallible>;

async fn answer(
    request: Request<Incoming>,
    protocol: Protocol,
    state: Arc<Mutex<State>>,
) -> Result<Response<Body>, &'static str> {
    let is_grpc = protocol == Protocol::Grpc;
    let (head, body) = request.into_parts();
    let mut body = body.collect().await.unwrap().to_bytes()[if is_grpc { 5 } else { 0 }..].to_vec();
    if head.headers.contains_key(if is_grpc { "grpc-encoding" } else { "content-encoding" }) {
        flate2::read::GzDecoder::new(&*std::mem::take(&mut body)).read_to_end(&mut body).unwrap();
    }
    let logs = only(ExportLogsServiceRequest::decode(&*body).unwrap().resource_logs);
    let records = only(logs.scope_logs).log_records;
    let scripted = state.lock().unwrap().script.pop_front();
    let refusal = state.lock().unwrap().refused.clone().filter(|(outcomes, _)| {
        records.iter().any(|log| outcomes.contains(&text(&log.attributes, "tool_audit.outcome")))
    });
    let reply = scripted.or(refusal.map(|(_, reply)| reply)).unwrap_or(Reply::Accept(0));
    state.lock().unwrap().seen.push(Seen {
        at: Instant::now(),
        path: head.uri.path().to_owned(),
        headers: head.headers,
        resource: logs.resource.unwrap().attributes,
        logs: records,
        accepted: matches!(reply, Reply::Accept(0)),
    });
    match reply {
        Reply::HangUp => Err("hanging up"),
        Reply::Stall => std::future::pending().await,
        Reply::Raw(status, headers, body) => {
            let response = headers
                .into_iter()
                .fold(Response::builder().status(status), |response, (name, value)| {
                    response.header(name, value)
                });
            Ok(response.body(Full::from(body).boxed()).unwrap())
        }
        Reply::Accept(rejected) => {
            let partial = ExportLogsPartialSuccess {
                rejected_log_records: rejected,
                error_message: "too old".into(),
            };
            let message =
                ExportLogsServiceResponse { partial_success: (rejected > 0).then_some(partial) }
                    .encode_to_vec();
            let frame = if is_grpc { vec![0, 0, 0, 0, message.len() as u8] } else { Vec::new() };
            let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
            let body = Full::from([frame, message].concat())
                .with_trailers(std::future::ready(is_grpc.then_some(Ok(trailers))));
            let kind = if is_grpc { "application/grpc" } else { "application/x-protobuf" };
            Ok(Response::builder().header("content-type", kind).body(body.boxed()).unwrap())
        }
    }
}
