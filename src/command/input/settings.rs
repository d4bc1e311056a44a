//! What the user knows about the tools, from the settings file and then the flags.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use wildmatch::WildMatch;

use super::bytes::decoded;
use super::tool_settings::{self, Table, ToolSettings};
use crate::command::args::effect_named;
use crate::command::args::{RuleArgs, duration};
use crate::live::ResolutionFile;
use crate::tool_spans::SpanField;
use crate::verdict::Rules;
use crate::{Effect, Vocabulary};

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) outcomes: Vec<(String, Effect)>,
    pub(crate) read_only: Vec<String>,
    pub(crate) trust_key: Vec<String>,
    pub(crate) key_lifetime: Option<Duration>,
    pub(crate) within: Option<Duration>,
    pub(crate) same: Vec<String>,
    pub(crate) resolutions: Option<PathBuf>,
    pub(crate) spans: bool,
    /// The flags' come first, and so stand before the file's.
    pub(crate) span_fields: Vec<SpanField>,
    /// Of a database, only the actions with this key are needed.
    pub(crate) only_key: Option<String>,
    // Only the proxy goes by the rest.
    pub(crate) tools: Vec<(WildMatch, ToolSettings)>,
    pub(crate) retention: Option<Duration>,
    pub(crate) wait_after_timeout: Option<Duration>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Toml {
    outcomes: BTreeMap<String, String>,
    read_only: Vec<String>,
    trust_key: Vec<String>,
    key_lifetime: Option<String>,
    within: Option<String>,
    same: Vec<String>,
    resolutions: Option<PathBuf>,
    spans: bool,
    span_field: Vec<String>,
    tools: BTreeMap<String, Table>,
    retention: Option<String>,
    wait_after_timeout: Option<String>,
}

impl Settings {
    pub(crate) fn read(flags: &RuleArgs) -> Result<Self> {
        let file = match &flags.config {
            Some(path) => Self::from_file(path).with_context(|| path.display().to_string())?,
            None => Self::default(),
        };
        let same = if flags.same.is_empty() { &file.same } else { &flags.same };
        Ok(Self {
            same: same.iter().map(|name| name.trim().to_owned()).collect(),
            outcomes: [file.outcomes, flags.outcome.clone()].concat(),
            read_only: [file.read_only, flags.read_only.clone()].concat(),
            trust_key: [file.trust_key, flags.trust_key.clone()].concat(),
            key_lifetime: flags.key_lifetime.or(file.key_lifetime),
            within: flags.within.or(file.within),
            resolutions: flags.resolutions.clone().or(file.resolutions),
            spans: flags.spans || file.spans,
            span_fields: [flags.span_field.clone(), file.span_fields].concat(),
            ..file
        })
    }

    fn from_file(path: &Path) -> Result<Self> {
        let mut text = String::new();
        decoded(File::open(path)?).read_to_string(&mut text)?;
        let toml: Toml = toml::from_str(&text)?;
        let effect = |(outcome, effect): (String, String)| {
            let effect = effect_named(&effect).with_context(|| format!("outcome {outcome:?}"))?;
            Ok((outcome, effect))
        };
        let span_field =
            |text: &String| text.parse().map_err(|why| anyhow!("span-field {text:?}: {why}"));
        let duration =
            |text: Option<String>, name| text.map(|text| duration(&text).context(name)).transpose();
        Ok(Self {
            outcomes: toml.outcomes.into_iter().map(effect).collect::<Result<_>>()?,
            read_only: toml.read_only,
            trust_key: toml.trust_key,
            key_lifetime: duration(toml.key_lifetime, "key-lifetime")?,
            within: duration(toml.within, "within")?,
            same: toml.same,
            resolutions: toml.resolutions.map(|file| path.with_file_name("").join(file)),
            spans: toml.spans,
            span_fields: toml.span_field.iter().map(span_field).collect::<Result<_>>()?,
            only_key: None,
            tools: tool_settings::read(toml.tools)?,
            retention: duration(toml.retention, "retention")?,
            wait_after_timeout: duration(toml.wait_after_timeout, "wait-after-timeout")?,
        })
    }

    /// The one that was named, and those of the directories among `paths`. Each is there once.
    pub(crate) fn resolution_files(&self, paths: &[PathBuf]) -> Vec<ResolutionFile> {
        let of_journals = paths.iter().filter(|path| path.is_dir()).map(ResolutionFile::in_journal);
        let mut seen = BTreeSet::new();
        let is_new = |file: &ResolutionFile| {
            seen.insert(file.path().canonicalize().unwrap_or(file.path().into()))
        };
        self.resolutions.iter().map(ResolutionFile::new).chain(of_journals).filter(is_new).collect()
    }

    pub(crate) fn key_lifetime(&self) -> Duration {
        self.key_lifetime.unwrap_or(Rules::KEY_LIFETIME)
    }

    pub(crate) fn rules(&self) -> Rules {
        let mut vocabulary = Vocabulary::new();
        for (outcome, effect) in &self.outcomes {
            vocabulary = vocabulary.with_outcome(outcome, *effect);
        }
        let mut rules = Rules::new().with_vocabulary(vocabulary).with_same_arguments(&self.same);
        for tools in &self.read_only {
            rules = rules.with_read_only(tools);
        }
        for tools in &self.trust_key {
            rules = rules.with_trusted_key(tools, self.key_lifetime());
        }
        if let Some(window) = self.within {
            rules = rules.with_repeat_window(window);
        }
        rules
    }
}
