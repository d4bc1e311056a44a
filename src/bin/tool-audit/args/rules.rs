//! The rules, from the settings file and then the flags.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use serde::Deserialize;
use tracing_tool_audit::verdict::Rules;
use tracing_tool_audit::{Effect, Vocabulary};

use super::values;

#[derive(Args)]
pub(crate) struct RuleArgs {
    /// Give an outcome its effect: acted, replayed, none or unknown
    #[arg(long, value_name = "TEXT=EFFECT", value_parser = values::outcome)]
    outcome: Vec<(String, Effect)>,

    /// These tools change nothing
    #[arg(long, value_name = "GLOB")]
    read_only: Vec<String>,

    /// The system behind these tools honours idempotency keys
    #[arg(long, value_name = "GLOB")]
    trust_key: Vec<String>,

    /// How long a trusted system remembers a key [default: 24h]
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    key_lifetime: Option<Duration>,

    /// How close like calls of different runs must be to count as repeated [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    within: Option<Duration>,

    /// Take calls to be alike if these arguments are, separated by commas
    #[arg(long, value_name = "ARGUMENTS", value_delimiter = ',')]
    same: Vec<String>,

    /// A TOML file with these settings, which the flags add to
    #[arg(long, value_name = "FILE", env = "TOOL_AUDIT_CONFIG")]
    config: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    outcomes: BTreeMap<String, String>,
    read_only: Vec<String>,
    trust_key: Vec<String>,
    key_lifetime: Option<String>,
    within: Option<String>,
    same: Vec<String>,
}

impl RuleArgs {
    pub(crate) fn rules(&self) -> Result<Rules> {
        match &self.config {
            Some(path) => read(path)
                .and_then(|file| self.over(file))
                .with_context(|| path.display().to_string()),
            None => self.over(Settings::default()),
        }
    }

    fn over(&self, file: Settings) -> Result<Rules> {
        let mut vocabulary = Vocabulary::new();
        for (outcome, effect) in &file.outcomes {
            vocabulary = vocabulary.with_outcome(
                outcome,
                effect.parse().with_context(|| format!("outcome {outcome:?}"))?,
            );
        }
        vocabulary = self
            .outcome
            .iter()
            .fold(vocabulary, |words, (outcome, effect)| words.with_outcome(outcome, *effect));
        let duration = |text: Option<String>, name| {
            text.map(|text| values::duration(&text).context(name)).transpose()
        };
        let lifetime = self
            .key_lifetime
            .or(duration(file.key_lifetime, "key-lifetime")?)
            .unwrap_or(Rules::KEY_LIFETIME);

        let same = if self.same.is_empty() { &file.same } else { &self.same };
        let mut rules = Rules::new()
            .with_vocabulary(vocabulary)
            .with_same_arguments(same.iter().map(|name| name.trim()));
        rules = file
            .read_only
            .iter()
            .chain(&self.read_only)
            .fold(rules, |rules, tools| rules.with_read_only(tools));
        rules = file
            .trust_key
            .iter()
            .chain(&self.trust_key)
            .fold(rules, |rules, tools| rules.with_trusted_key(tools, lifetime));
        Ok(self
            .within
            .or(duration(file.within, "within")?)
            .into_iter()
            .fold(rules, Rules::with_repeat_window))
    }
}

fn read(path: &Path) -> Result<Settings> {
    let mut text = String::new();
    crate::input::decoded(std::fs::File::open(path)?).read_to_string(&mut text)?;
    Ok(toml::from_str(&text)?)
}
