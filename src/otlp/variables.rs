//! The standard `OTEL_*` variables. As the specification says, a value that is not understood gives
//! a warning and counts as not set.

use percent_encoding::percent_decode_str;

use crate::{Error, ErrorKind};

/// The default has no variable set.
#[derive(Default)]
pub(super) struct Variables {
    reads_environment: bool,
    pub(super) warnings: Vec<Error>,
}

/// A variable that is set and not empty.
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) value: String,
}

impl Variables {
    pub(super) fn of_process() -> Self {
        Self { reads_environment: true, warnings: Vec::new() }
    }

    pub(super) fn named(&self, name: &str) -> Option<Variable> {
        let value = std::env::var_os(name).filter(|_| self.reads_environment)?;
        let value = value.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then(|| Variable { name: name.to_owned(), value })
    }

    /// The one for logs, and then the general one.
    pub(super) fn of_exporter(&self, name: &str) -> impl Iterator<Item = Variable> + use<> {
        let prefixes = ["OTEL_EXPORTER_OTLP_LOGS_", "OTEL_EXPORTER_OTLP_"];
        prefixes.map(|prefix| self.named(&format!("{prefix}{name}"))).into_iter().flatten()
    }

    pub(super) fn parse<T>(
        &mut self,
        name: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        self.of_exporter(name).find_map(|Variable { name, value }| {
            let parsed = parse(&value.to_lowercase());
            if parsed.is_none() {
                self.ignore(&format!("{name} is {value:?}, expected {expected}"));
            }
            parsed
        })
    }

    /// `a=1,b=two%20words`. A warning does not show the value, which may be a credential.
    pub(super) fn pairs(&mut self, variable: Option<Variable>) -> Vec<(String, String)> {
        let Some(Variable { name, value }) = variable else { return Vec::new() };
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let mut pairs = Vec::new();
        for pair in value.split(',').filter(|pair| !pair.trim().is_empty()) {
            match pair.split_once('=') {
                Some((key, value)) => pairs.push((decode(key), decode(value))),
                None => self.ignore(&format!(
                    "{name} has an entry with no `=`, expected key=value,key=value"
                )),
            }
        }
        pairs
    }

    pub(super) fn ignore(&mut self, fault: &str) {
        self.warnings.push(Error::new(ErrorKind::Setup, fault).and("it is ignored"));
    }
}
