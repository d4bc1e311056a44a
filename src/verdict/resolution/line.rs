//! A resolution as one line of JSON. The lines of a file can stand in any order, or twice.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value, json};

use super::target::Target;
use super::{Decision, Resolution};
use crate::record::Micros;

const MARK: &str = "tool_audit_resolution";
const VERSION: u64 = 1;

/// Why a text is not a [`Resolution`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParseResolutionError {
    /// It is something else, or damaged.
    NotAResolution,
    /// It is a resolution in this later format version.
    NewerVersion(u64),
}

impl fmt::Display for ParseResolutionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAResolution => f.write_str("should be a resolution and does not parse"),
            Self::NewerVersion(found) => write!(
                f,
                "found a resolution of format version {found}, expected at most {VERSION}: \
                 upgrade tracing-tool-audit to read it"
            ),
        }
    }
}

impl std::error::Error for ParseResolutionError {}

impl fmt::Display for Resolution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, target) = match &self.target {
            Target::Action { tool, key, calls, at_most } => (
                "action",
                json!({"tool": tool, "idempotency_key": key, "calls": calls, "at_most": at_most}),
            ),
            Target::Id { id, finding } => ("id", json!({"id": id, "finding": finding})),
            Target::Gap { writer, first, last } => {
                ("gap", json!({"writer": writer, "first": first, "last": last}))
            }
            Target::Damage { file, line, sha256 } => {
                ("damage", json!({"file": file, "line": line, "sha256": sha256}))
            }
        };
        let mut at = String::new();
        self.at.write(&mut at);
        let (by, note, ids) = (json!(self.by), json!(self.note), json!(self.decision.ids()));
        write!(f, r#"{{"{MARK}":{VERSION},"at":"{at}","by":{by},"note":{note},"#)?;
        write!(f, r#""decision":"{}","ids":{ids},"{kind}":{target}}}"#, self.decision.as_str())
    }
}

impl FromStr for Resolution {
    type Err = ParseResolutionError;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        let json: Value = serde_json::from_str(line).unwrap_or_default();
        match json[MARK].as_u64() {
            Some(VERSION) => resolution(&json).ok_or(ParseResolutionError::NotAResolution),
            Some(newer) if newer > VERSION => Err(ParseResolutionError::NewerVersion(newer)),
            _ => Err(ParseResolutionError::NotAResolution),
        }
    }
}

fn resolution(json: &Value) -> Option<Resolution> {
    let ids = || texts(&json["ids"]).filter(|ids| !ids.is_empty());
    Some(Resolution {
        at: Micros::parse(json["at"].as_str()?)?,
        by: text(&json["by"])?,
        note: text(&json["note"])?,
        decision: match json["decision"].as_str()? {
            "happened" => Decision::Happened(ids()?),
            "never" => Decision::Never,
            "undone" => Decision::Undone(ids()?),
            "accept" => Decision::Accept,
            "reopen" => Decision::Reopen,
            _ => return None,
        },
        target: target(json)?,
    })
}

fn target(json: &Value) -> Option<Target> {
    Some(if let Some(action) = json.get("action") {
        Target::Action {
            tool: text(&action["tool"])?,
            key: text(&action["idempotency_key"]),
            calls: texts(&action["calls"])?,
            at_most: action["at_most"].as_u64()?,
        }
    } else if let Some(id) = json.get("id") {
        Target::Id { id: text(&id["id"])?, finding: text(&id["finding"])? }
    } else if let Some(gap) = json.get("gap") {
        Target::Gap {
            writer: text(&gap["writer"])?,
            first: gap["first"].as_u64()?,
            last: gap["last"].as_u64()?,
        }
    } else {
        let damage = &json["damage"];
        Target::Damage {
            file: text(&damage["file"])?,
            line: damage["line"].as_u64()?,
            sha256: text(&damage["sha256"])?,
        }
    })
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn texts(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(text).collect()
}
