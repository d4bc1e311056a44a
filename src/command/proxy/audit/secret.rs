//! The guard's secret, which is kept in the journal so that all its proxies have the same.
//!
//! The file is `{"proxy_secret":1,"hex":"…"}`, and the secret is those hex digits as text.

use serde_json::json;

use crate::journal::files::{liveness, names, read_json, unreadable};
use crate::journal::{Entry, Reader, seal};
use crate::record::CALL_KEY;
use crate::{Error, Journal};

const MARK: &str = "proxy_secret";
const VERSION: u64 = 1;

pub(super) struct Secret(String);

impl Secret {
    /// Makes one on first use.
    pub(super) fn of(journal: &Journal) -> Result<Self, Error> {
        let dir = journal.writer().dir();
        let path = dir.join(names::PROXY_SECRET);
        let _one_at_a_time = liveness::lock_claims(dir)?;
        if path.exists() {
            let file = read_json(&path, MARK, VERSION)?;
            let hex = file["hex"].as_str().ok_or_else(|| unreadable(&path, "it has no secret"))?;
            return Ok(Self(hex.to_owned()));
        }
        // Under a new secret, the journal would look empty.
        if Reader::open(journal.dir())?.flatten().any(has_a_guards_key) {
            let why = "it is gone, and the journal has calls under it; put it back, or use another journal";
            return Err(unreadable(&path, why));
        }
        let secret = Self(random_hex()?);
        secret.write(journal).map(|()| secret)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// A journal makes its directory again if that is removed.
    pub(super) fn put_back_if_gone(&self, journal: &Journal) {
        let dir = journal.writer().dir();
        if !dir.join(names::PROXY_SECRET).exists() && dir.create().is_ok() {
            // The claim that follows reports whatever is wrong with the directory.
            _ = self.write(journal);
        }
    }

    fn write(&self, journal: &Journal) -> Result<(), Error> {
        let (dir, line) = (journal.writer().dir(), json!({MARK: VERSION, "hex": self.0}));
        dir.publish(&dir.join(names::PROXY_SECRET), format!("{line}\n").as_bytes())
    }
}

fn has_a_guards_key(entry: Entry) -> bool {
    let call = entry.into_call();
    call.is_some_and(|call| call.idempotency_key().is_some_and(|key| key.starts_with(CALL_KEY)))
}

pub(super) fn random_hex() -> Result<String, Error> {
    seal::random::<32>().map(hex::encode)
}
