//! The key of a call that has none: `call1-` and 128 bits of an HMAC-SHA-256.
//!
//! A plain hash would give a short value away to whoever tries them all. Stores find earlier calls
//! by this key, so the way it is computed must never change. What goes into it has: release 0.1
//! took the arguments as they came, and not as they are [`Compared`].

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use hmac::{Hmac, Mac};
use sha2::Sha256;
use twox_hash::XxHash3_64;

use crate::json::{Quoted, Scanner};
use crate::record::{CALL_KEY, REPEATABLE_KEY};
use crate::verdict::names_a_key;
use crate::{Error, json, privacy};

const KEY_BYTES: usize = 16;

#[derive(Clone)]
pub(super) struct Keys(Hmac<Sha256>);

/// Why a call has no key.
pub(super) enum NoKey {
    NoScope,
    /// It is missing or empty. Taking it as it is would make unrelated calls one.
    Lacks(String),
    /// They are nested too deeply, or have half a surrogate pair.
    Unreadable,
    /// It cannot be read, or has another secret.
    History(Error),
}

impl Keys {
    pub(super) fn new(secret: &[u8]) -> Result<Self, Error> {
        privacy::keyed_hash(secret, "a guard's secret").map(Self)
    }

    /// With no `identifying` arguments, all of them count.
    pub(super) fn of_call(
        &self,
        scope: &str,
        tool: &str,
        arguments: &str,
        identifying: &[String],
    ) -> Result<String, NoKey> {
        let member = |name: &String| match json::member(arguments, name) {
            Some(value) if !is_empty(value) => Ok(format!("{}:{value}", json::quoted(name))),
            _ => Err(NoKey::Lacks(name.clone())),
        };
        let members = identifying.iter().map(member).collect::<Result<Vec<_>, _>>()?;
        let named = format!("{{{}}}", members.join(","));
        let counted = if members.is_empty() { arguments } else { &named };
        let call = format!("[{},{},{counted}]", json::quoted(scope), json::quoted(tool));
        let digest = privacy::plain_digest_of(&call).ok_or(NoKey::Unreadable)?;
        Ok(self.of_text(CALL_KEY, &digest))
    }

    /// Tells the secret from others, and does not give it away.
    pub(super) fn id(&self) -> String {
        self.of_text("secret1-", "")
    }

    /// One that no other call has.
    pub(super) fn unique(&self) -> String {
        let (random, process) = (RandomState::new().hash_one(()), std::process::id());
        self.of_text(REPEATABLE_KEY, &format!("{random} {process} {:?}", SystemTime::now()))
    }

    pub(super) fn of_text(&self, prefix: &str, text: &str) -> String {
        let mac = self.0.clone().chain_update(prefix).chain_update(text).finalize().into_bytes();
        format!("{prefix}{}", hex::encode(&mac[..KEY_BYTES]))
    }
}

/// The arguments without nulls, and without the idempotency keys that a model may make afresh for
/// each retry, unless one is `identifying`.
#[derive(Default)]
pub(super) struct Compared {
    pub(super) json: String,
    /// Stands for the names that had null. To some tools that means "clear it".
    pub(super) nulls: u64,
    keeps_keys: bool,
}

impl Compared {
    pub(super) fn of(arguments: &str, identifying: &[String]) -> Result<Self, NoKey> {
        let keeps_keys = identifying.iter().any(|name| names_a_key(name));
        let mut compared = Self { keeps_keys, ..Self::default() };
        let arguments = if arguments == "null" { "{}" } else { arguments };
        compared.copy(&mut Scanner::new(arguments)).ok_or(NoKey::Unreadable)?;
        Ok(compared)
    }

    fn copy(&mut self, scanner: &mut Scanner<'_>) -> Option<()> {
        match scanner.peek()? {
            b'{' => {
                self.json.push('{');
                scanner.object(|scanner, name| self.copy_member(name, scanner))?;
                self.json.push('}');
            }
            b'[' => {
                self.json.push('[');
                scanner.array(|scanner| {
                    self.add_comma();
                    self.copy(scanner)
                })?;
                self.json.push(']');
            }
            _ => self.json.push_str(scanner.value()?),
        }
        Some(())
    }

    fn copy_member(&mut self, name: Quoted<'_>, scanner: &mut Scanner<'_>) -> Option<()> {
        if !self.keeps_keys && names_a_key(&name.text()) {
            return scanner.value().map(drop);
        }
        if scanner.peek()? == b'n' {
            self.nulls = self.nulls.wrapping_add(XxHash3_64::oneshot(name.text().as_bytes()));
            return scanner.value().map(drop);
        }
        self.add_comma();
        self.json.extend([name.raw, ":"]);
        self.copy(scanner)
    }

    fn add_comma(&mut self) {
        if !self.json.ends_with(['{', '[']) {
            self.json.push(',');
        }
    }
}

fn is_empty(json: &str) -> bool {
    matches!(json, "null" | "[]" | "{}")
        || json::unquoted(json).is_some_and(|text| text.trim().is_empty())
}
