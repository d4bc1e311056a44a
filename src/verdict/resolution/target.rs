//! What a resolution is about, and how that looked when it was made.

use crate::privacy::sha256_hex;
use crate::record::Micros;
use crate::verdict::rows::{Row, Store, Text};
use crate::verdict::{Concern, ReconciledId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    /// One with no key is found again by its calls.
    Action {
        tool: String,
        key: Option<String>,
        calls: Vec<String>,
        at_most: u64,
    },
    Id {
        id: String,
        finding: String,
    },
    Gap {
        writer: String,
        first: u64,
        last: u64,
    },
    /// Found again by its line and text, since rotation renames files.
    Damage {
        file: String,
        line: u64,
        sha256: String,
    },
}

/// What is wrong with an id. If that changes, it is another finding.
pub(super) fn finding_of(id: &ReconciledId) -> String {
    let differences =
        id.differences().iter().map(|one| format!(" {}={}", one.field, one.exported.join("+")));
    std::iter::once(id.concern().map_or("", Concern::as_str).to_owned())
        .chain(differences)
        .collect()
}

/// Resolutions store this, so it can never change. The start tells forked workers' calls apart.
pub(in crate::verdict) fn call_name(row: &Row, store: &Store) -> String {
    let mut name = match (store.symbol(row.id.writer), row.id.sequence) {
        (Some(writer), Some(sequence)) => format!("{writer}-{sequence}"),
        (Some(whole), None) => whole.to_owned(),
        (None, _) => {
            let attempt = row.attempt.get().map(|attempt| attempt.to_string());
            let own =
                [Text::Key, Text::RunId, Text::ExternalId].map(|which| store.text(row, which));
            let shared = [row.tool, row.node, row.outcome].map(|symbol| store.symbol(symbol));
            let all: Vec<_> = own
                .into_iter()
                .chain(shared)
                .chain([attempt.as_deref()])
                .map(Option::unwrap_or_default)
                .collect();
            sha256_hex(&all.join("\n"))[..16].to_owned()
        }
    };
    if let Some(start) = row.started_at.get().and_then(Micros::new) {
        name.push('@');
        start.write(&mut name);
    }
    name
}
