//! A call as it was asked for, and what the server's hints and the user's settings say of its tool.

use std::borrow::Cow;

use regex_lite::Regex;
use wildmatch::WildMatch;

use super::Origin;
use super::came::text_in;
use crate::agents::ToolRules;
use crate::command::input::{Repeats, Settings, WhereId};
use crate::command::proxy::wire::Object;
use crate::privacy::{Secrets, plain_digest_of};
use crate::{Ending, json};

pub(crate) struct ToolCall {
    pub(crate) tool: Tool,
    /// As JSON.
    pub(crate) arguments: String,
    pub(crate) origin: Origin,
    /// The name that the server gives itself.
    pub(crate) server: Option<String>,
    pub(crate) revision: Revision,
    /// In MCP 2025-11-25 it is the host that asks for one.
    pub(crate) wants_a_task: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Revision {
    /// Up to 2025-03-26, with no structured content.
    Early,
    Initialized,
    /// From 2026-07-28.
    Stateless,
}

/// The default is for a tool that has not been listed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hints {
    pub(crate) is_read_only: bool,
    pub(crate) is_idempotent: bool,
    pub(crate) has_no_schema: bool,
}

pub(crate) struct Tool {
    pub(crate) name: String,
    pub(super) hints: Hints,
    pub(super) is_read_only: bool,
    pub(crate) is_repeatable: bool,
    pub(super) rules: ToolRules,
    id_pattern: Option<Regex>,
    /// The layer's, and those that the settings add.
    pub(super) secrets: Secrets,
}

impl ToolCall {
    /// Those that are nested too deeply, or have half a surrogate pair, are compared as they are written.
    pub(super) fn arguments_to_compare(&self) -> Cow<'_, str> {
        match json::Scanner::new(&self.arguments).value() {
            Some(json) => json.into(),
            None => json::quoted(&self.arguments).into(),
        }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let digest = |call: &Self| plain_digest_of(&call.arguments);
        self.tool.name == other.tool.name
            && self.origin.conversation == other.origin.conversation
            && (self.arguments == other.arguments
                || digest(self).is_some_and(|own| Some(own) == digest(other)))
    }
}

impl Tool {
    /// The settings stand before the hints.
    pub(super) fn new(name: &str, hints: Hints, settings: &Settings) -> Self {
        let is_listed = settings.read_only.iter().any(|glob| WildMatch::new(glob).matches(name));
        let mut repeats = match () {
            _ if hints.is_read_only || is_listed => &Repeats::ReadOnly,
            _ if hints.is_idempotent => &Repeats::Repeatable,
            _ => &Repeats::Usual,
        };
        let (mut id, mut secrets) = (None, Secrets::default());
        for (_, own) in settings.tools.iter().filter(|(glob, _)| glob.matches(name)) {
            if *repeats != Repeats::ReadOnly || own.is_for_reads_too {
                repeats = own.repeats.as_ref().unwrap_or(repeats);
            }
            id = own.id.as_ref().or(id);
            own.redact.iter().for_each(|name| secrets.add(name));
        }
        let rules = match repeats {
            Repeats::ReadOnly | Repeats::Usual => ToolRules::new(),
            Repeats::Repeatable => ToolRules::new().repeatable(),
            Repeats::Once(arguments) => ToolRules::new().once().identified_by(arguments),
        };
        let (rules, id_pattern) = match id {
            Some(WhereId::Path(path)) => (rules.id_at(path), None),
            Some(WhereId::Pattern(pattern)) => (rules, Some(pattern.clone())),
            None => (rules, None),
        };
        let (is_read_only, is_repeatable) =
            (*repeats == Repeats::ReadOnly, *repeats == Repeats::Repeatable);
        Self {
            name: name.to_owned(),
            hints,
            is_read_only,
            is_repeatable,
            rules,
            id_pattern,
            secrets,
        }
    }

    /// Most servers have no structured content, and give their JSON as text.
    pub(super) fn with_id(&self, ending: Ending, result: &Object<'_>) -> Ending {
        if let Some(pattern) = &self.id_pattern {
            let text = text_in(result);
            let found = pattern.captures(&text).and_then(|found| found.iter().flatten().last());
            return ending.with_id(found.map_or("", |id| id.as_str()));
        }
        let ending =
            self.rules.with_id(ending, || result.json("structuredContent").map(String::from));
        self.rules.with_id(ending, || Some(text_in(result)))
    }
}
