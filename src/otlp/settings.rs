//! The builder's settings, completed from the standard variables and checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Uri};
use percent_encoding::percent_decode_str;

use super::{Builder, Protocol};
use crate::{Error, ErrorKind};

const GRPC_METHOD: &str = "/opentelemetry.proto.collector.logs.v1.LogsService/Export";

pub(super) struct Settings {
    pub(super) protocol: Protocol,
    pub(super) uri: Uri,
    pub(super) headers: HeaderMap,
    pub(super) gzip: bool,
    pub(super) timeout: Duration,
    pub(super) certificate: Option<PathBuf>,
    pub(super) client_identity: Option<(PathBuf, PathBuf)>,
    pub(super) resource: BTreeMap<String, String>,
}

/// A variable that is set and not empty.
struct Variable {
    name: String,
    value: String,
}

impl Variable {
    fn named(name: &str) -> Option<Self> {
        let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then(|| Self { name: name.to_owned(), value })
    }

    fn of_exporter(name: &str) -> Option<Self> {
        Self::named(&format!("OTEL_EXPORTER_OTLP_LOGS_{name}"))
            .or_else(|| Self::named(&format!("OTEL_EXPORTER_OTLP_{name}")))
    }

    fn parse<T>(
        name: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let parse = |Self { name, value }| {
            parse(&value.to_lowercase())
                .ok_or_else(|| invalid(format!("{name} is {value:?}, expected {expected}")))
        };
        Self::of_exporter(name).map(parse).transpose()
    }

    /// `a=1,b=two%20words`. An error does not show the value, which may be a credential.
    fn pairs(variable: Option<Self>) -> Result<Vec<(String, String)>, Error> {
        let Some(Self { name, value }) = variable else { return Ok(Vec::new()) };
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let pairs = value.split(',').filter(|pair| !pair.trim().is_empty());
        let pairs =
            pairs.map(|pair| pair.split_once('=').map(|(key, value)| (decode(key), decode(value))));
        pairs.collect::<Option<_>>().ok_or_else(|| {
            invalid(format!("{name} has an entry with no `=`, expected key=value,key=value"))
        })
    }
}

pub(super) fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Setup, message)
}

impl Settings {
    pub(super) fn resolve(builder: &Builder) -> Result<Self, Error> {
        let protocol = match builder.protocol {
            Some(protocol) => protocol,
            None => Variable::parse("PROTOCOL", "http/protobuf or grpc", |name| match name {
                "http/protobuf" => Some(Protocol::HttpProtobuf),
                "grpc" => Some(Protocol::Grpc),
                _ => None,
            })?
            .unwrap_or_default(),
        };
        let gzip = match builder.gzip {
            Some(gzip) => gzip,
            None => Variable::parse("COMPRESSION", "gzip or none", |name| {
                ["gzip", "none"].contains(&name).then_some(name == "gzip")
            })?
            .unwrap_or(false),
        };
        let timeout = match builder.timeout {
            Some(timeout) => timeout,
            None => match Variable::parse("TIMEOUT", "a number of milliseconds", |number| {
                number.parse().ok()
            })? {
                // The specification's way to say "no limit".
                Some(0) => Duration::MAX,
                milliseconds => Duration::from_millis(milliseconds.unwrap_or(10_000)),
            },
        };
        let path = |name| Variable::of_exporter(name).map(|variable| PathBuf::from(variable.value));
        let client_identity = match (path("CLIENT_CERTIFICATE"), path("CLIENT_KEY")) {
            _ if builder.client_identity.is_some() => builder.client_identity.clone(),
            (certificate, key) if certificate.is_some() == key.is_some() => certificate.zip(key),
            _ => {
                return Err(invalid(
                    "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY go together".into(),
                ));
            }
        };
        Ok(Self {
            protocol,
            uri: uri(builder, protocol)?,
            headers: headers(builder)?,
            gzip,
            timeout,
            certificate: builder.certificate.clone().or_else(|| path("CERTIFICATE")),
            client_identity,
            resource: resource(builder)?,
        })
    }
}

fn uri(builder: &Builder, protocol: Protocol) -> Result<Uri, Error> {
    let is_grpc = protocol == Protocol::Grpc;
    let in_code =
        builder.endpoint.clone().map(|value| Variable { name: "the endpoint".into(), value });
    let Variable { name, mut value } =
        in_code.or_else(|| Variable::of_exporter("ENDPOINT")).unwrap_or_else(|| Variable {
            name: String::new(),
            value: format!("http://localhost:{}", if is_grpc { 4317 } else { 4318 }),
        });
    if value.contains('@') {
        return Err(invalid(format!("{name} has credentials in it, which belong in a header")));
    }
    if is_grpc && !value.contains("://") {
        let insecure = Variable::parse("INSECURE", "true or false", |flag| flag.parse().ok())?;
        value.insert_str(0, if insecure == Some(true) { "http://" } else { "https://" });
    }
    let not_a_url =
        || invalid(format!("{name} is {value:?}, expected a URL such as http://localhost:4318"));
    let base: Uri = value.parse().map_err(|_| not_a_url())?;
    let scheme = base.scheme_str().filter(|scheme| ["http", "https"].contains(scheme));
    let (scheme, authority) = scheme.zip(base.authority()).ok_or_else(not_a_url)?;
    // The HTTP client would take a port that is no number for the default one.
    if authority.port().is_none() && authority.as_str() != authority.host() {
        return Err(not_a_url());
    }
    let query = base.query().map(|query| format!("?{query}")).unwrap_or_default();
    let path = match base.path() {
        _ if is_grpc => GRPC_METHOD.to_owned(),
        path if name.contains("_LOGS_") || path.ends_with("/v1/logs") => format!("{path}{query}"),
        path => format!("{}/v1/logs{query}", path.trim_end_matches('/')),
    };
    format!("{scheme}://{authority}{path}").parse().map_err(|_| not_a_url())
}

fn headers(builder: &Builder) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    for (name, value) in
        Variable::pairs(Variable::of_exporter("HEADERS"))?.iter().chain(&builder.headers)
    {
        let name = HeaderName::try_from(name)
            .map_err(|_| invalid("the name of an OTLP header is not valid".into()))?;
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| invalid(format!("the value of the OTLP header {name} is not valid")))?;
        value.set_sensitive(true);
        headers
            .try_insert(name, value)
            .map_err(|_| invalid("there are too many OTLP headers".into()))?;
    }
    Ok(headers)
}

fn resource(builder: &Builder) -> Result<BTreeMap<String, String>, Error> {
    let mut resource = BTreeMap::from([("service.name".to_owned(), "unknown_service".to_owned())]);
    resource.extend(Variable::pairs(Variable::named("OTEL_RESOURCE_ATTRIBUTES"))?);
    resource.extend(
        Variable::named("OTEL_SERVICE_NAME").map(|name| ("service.name".to_owned(), name.value)),
    );
    resource.extend(builder.resource.iter().cloned());
    Ok(resource)
}
