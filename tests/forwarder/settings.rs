//! The standard variables, each set in a process of its own.

use tracing_tool_audit::otlp::{Forwarder, Protocol};

use crate::stand_in::*;
use crate::support::*;

/// What a forwarder that is started under these variables says.
fn forward(variables: &[(&str, &str)]) -> String {
    if let Some(dir) = role() {
        match Forwarder::start(dir).expect("no variable stops the service").shutdown(LONG) {
            Ok(()) => eprint!("delivered"),
            Err(error) => eprint!("{error}"),
        }
        std::process::exit(0);
    }
    let dir = tempfile::tempdir().unwrap();
    journal_calls(dir.path(), 0..1);
    let variables =
        variables.iter().map(|(name, value)| (name.replace('*', "OTEL_EXPORTER_OTLP_"), value));
    succeed(
        child(dir.path().to_str().unwrap())
            .env_clear()
            .env("TEST_ROLE", dir.path())
            .envs(variables),
    )
    .1
}

#[test]
fn the_general_variables_set_endpoint_headers_compression_and_resource() {
    let stand_in = StandIn::start(Protocol::HttpProtobuf, []);
    let said = forward(&[
        ("*ENDPOINT", &format!("{}/otlp/", stand_in.url)),
        ("*HEADERS", "Authorization=Basic%20YQ==, x-team = billing"),
        ("*COMPRESSION", "gzip"),
        ("*PROTOCOL", ""),
        ("OTEL_SERVICE_NAME", "billing"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=other,host.name=a%2Cb"),
    ]);
    let seen = only(stand_in.seen());
    assert_eq!((said.as_str(), seen.path.as_str()), ("delivered", "/otlp/v1/logs"));
    assert_eq!(
        ["authorization", "x-team", "content-encoding"].map(|name| &seen.headers[name]),
        ["Basic YQ==", "billing", "gzip"]
    );
    assert_eq!(
        ["service.name", "host.name"].map(|key| text(&seen.resource, key)),
        ["billing", "a,b"]
    );
}

#[test]
fn an_endpoint_that_already_names_the_logs_route_is_left_as_it_is() {
    let stand_in = StandIn::start(Protocol::HttpProtobuf, []);
    forward(&[("*ENDPOINT", &format!("{}/v1/logs/", stand_in.url))]);
    assert_eq!(only(stand_in.seen()).path, "/v1/logs/");
}

#[test]
fn the_variables_for_logs_stand_first() {
    let (http, grpc) =
        (StandIn::start(Protocol::HttpProtobuf, []), StandIn::start(Protocol::Grpc, []));
    forward(&[("*ENDPOINT", &grpc.url), ("*LOGS_ENDPOINT", &format!("{}/as/it/is", http.url))]);
    assert_eq!(only(http.seen()).path, "/as/it/is");
    forward(&[
        ("*ENDPOINT", grpc.url.trim_start_matches("http://")),
        ("*INSECURE", "TRUE"),
        ("*PROTOCOL", "http/protobuf"),
        ("*LOGS_PROTOCOL", "grpc"),
        ("*LOGS_COMPRESSION", "gzip"),
    ]);
    assert_eq!(only(grpc.seen()).headers["grpc-encoding"], "gzip");
}

#[test]
fn a_value_that_is_not_understood_is_named_and_ignored_and_a_credential_is_not_named() {
    let stand_in = StandIn::start(Protocol::HttpProtobuf, []);
    for (name, value, expected) in [
        (
            "*PROTOCOL",
            "http/json",
            r#"OTEL_EXPORTER_OTLP_PROTOCOL is "http/json", expected http/protobuf or grpc"#,
        ),
        ("*LOGS_COMPRESSION", "zstd", "expected gzip or none"),
        ("*TIMEOUT", "10s", "expected a number of milliseconds"),
        ("*HEADERS", "Bearer hunter2", "OTEL_EXPORTER_OTLP_HEADERS has an entry with no `=`"),
        ("*HEADERS", "a=hunter2%0A", "the value of the OTLP header a is not valid"),
        ("OTEL_RESOURCE_ATTRIBUTES", "billing", "has an entry with no `=`"),
    ] {
        let said = forward(&[("*ENDPOINT", &stand_in.url), (name, value)]);
        assert!(said.contains(expected) && !said.contains("hunter2"), "{said}");
        assert!(said.ends_with("it is ignored\ndelivered"), "{said}");
    }
}

#[test]
fn a_destination_that_is_not_valid_stops_the_sending_and_not_the_service() {
    let stand_in = StandIn::start(Protocol::HttpProtobuf, []);
    let address = stand_in.url.trim_start_matches("http://");
    for (name, value, expected) in [
        ("*LOGS_ENDPOINT", address, "expected a URL"),
        ("*LOGS_ENDPOINT", &format!("http://user:hunter2@{address}"), "belong in a header"),
        ("*CERTIFICATE", "no-such.pem", "no-such.pem"),
        ("*CLIENT_KEY", "key.pem", "go together"),
    ] {
        let said = forward(&[("*ENDPOINT", &stand_in.url), (name, value)]);
        assert!(said.contains(expected) && !said.contains("hunter2"), "{said}");
        assert!(said.ends_with("the records wait in the journal"), "{said}");
    }
    assert!(stand_in.seen().is_empty());
    let in_code = Forwarder::builder().with_endpoint(address).with_protocol(Protocol::HttpProtobuf);
    in_code.start(tempfile::tempdir().unwrap()).unwrap_err();
}
