//! What the server has said of itself and its tools.

use std::collections::{HashMap, HashSet};

use twox_hash::XxHash3_64;

use crate::command::proxy::audit::{Audit, Hints, Origin, Revision, ToolCall};
use crate::command::proxy::wire::Object;
use crate::privacy::plain_digest_of;

/// The first with structured content.
const STRUCTURED_SINCE: &str = "2025-06-18";

#[derive(Default)]
pub(super) struct Listing {
    name: Option<String>,
    is_early: bool,
    tools: HashMap<String, Hints>,
    /// The tools that were never stopped until the list changed, each with a hash of its calls since.
    outdated: HashMap<String, HashSet<u64>>,
    has_checked_rules: bool,
}

impl Listing {
    /// From the result of `initialize` or `server/discover`.
    pub(super) fn read_introduction(&mut self, result: &Object<'_>) {
        self.read_name(result);
        self.is_early = result.text("protocolVersion").is_some_and(|it| *it < *STRUCTURED_SINCE);
    }

    /// From one page of `tools/list`.
    pub(super) fn read_tools(&mut self, page: &Object<'_>, audit: &Audit) {
        self.read_name(page);
        for tool in page.objects("tools") {
            let annotations = tool.object("annotations");
            let hints = Hints {
                is_read_only: annotations.is_true("readOnlyHint"),
                is_idempotent: annotations.is_true("idempotentHint"),
                has_no_schema: tool.raw("outputSchema").is_none(),
            };
            let name = tool.text("name").unwrap_or_default().into_owned();
            self.outdated.remove(&name);
            self.tools.insert(name, hints);
        }
        let is_last = page.raw("tools").is_some() && page.raw("nextCursor").is_none();
        if is_last && !std::mem::replace(&mut self.has_checked_rules, true) {
            audit.check_rules(&Vec::from_iter(self.tools.keys().map(String::as_str)));
        }
    }

    /// Until they are listed again, each may act.
    pub(super) fn forget_tools(&mut self) {
        let passed = self.tools.drain().filter(|(_, it)| it.is_read_only || it.is_idempotent);
        self.outdated.extend(passed.map(|(name, _)| (name, HashSet::new())));
    }

    /// Whether a call with these `params` would be stopped, where the last list let it pass. That is
    /// said once for each tool.
    pub(super) fn repeats_under_old_hints(&mut self, params: &Object<'_>) -> bool {
        let tool = params.text("name").unwrap_or_default();
        let Some(calls) = self.outdated.get_mut(&*tool) else { return false };
        let digest = plain_digest_of(params.json("arguments").unwrap_or("{}")).unwrap_or_default();
        !calls.insert(XxHash3_64::oneshot(digest.as_bytes()))
            && self.outdated.remove(&*tool).is_some()
    }

    /// From the `params` of `tools/call`.
    pub(super) fn tool_call(&self, params: &Object<'_>, audit: &Audit) -> ToolCall {
        let tool = params.text("name").filter(|name| !name.is_empty());
        let tool = tool.as_deref().unwrap_or("tools/call");
        let meta = params.object("_meta");
        let revision = match meta.raw("io.modelcontextprotocol/protocolVersion") {
            Some(_) => Revision::Stateless,
            None if self.is_early => Revision::Early,
            None => Revision::Initialized,
        };
        ToolCall {
            tool: audit.tool(tool, self.tools.get(tool).copied().unwrap_or_default()),
            arguments: params.json("arguments").unwrap_or("{}").to_owned(),
            origin: Origin::read(&meta),
            server: self.name.clone(),
            revision,
            wants_a_task: revision != Revision::Stateless && params.raw("task").is_some(),
        }
    }

    fn read_name(&mut self, result: &Object<'_>) {
        let in_meta = || result.object("_meta").object("io.modelcontextprotocol/serverInfo");
        let name = result.object("serverInfo").text("name").or_else(|| in_meta().text("name"));
        self.name = name.map(String::from).or(self.name.take());
    }
}
