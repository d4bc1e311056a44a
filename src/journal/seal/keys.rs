//! Ed25519 keys, written as Go's `sumdb/note` writes them.
//!
//! ```text
//! tool-audit+<id>+<base64 of 1 and the public key>
//! PRIVATE+KEY+tool-audit+<id>+<base64 of 1 and the seed>
//! ```

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::str::FromStr;

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::faults::error::AtPath;
use crate::{Error, ErrorKind};

const NAME: &str = "tool-audit";
const PRIVATE: &str = "PRIVATE+KEY+";
const ALGORITHM: u8 = 1;

/// What verifies seals.
#[derive(Clone, Debug)]
pub struct PublicKey {
    pub(super) name: String,
    pub(super) id: [u8; 4],
    bytes: Vec<u8>,
}

/// What signs seals.
pub struct PrivateKey {
    pair: Ed25519KeyPair,
    public: PublicKey,
}

impl PublicKey {
    fn new(name: &str, bytes: &[u8]) -> Self {
        let hash = Sha256::digest([name.as_bytes(), &[b'\n', ALGORITHM], bytes].concat());
        let id = [hash[0], hash[1], hash[2], hash[3]];
        Self { name: name.to_owned(), id, bytes: bytes.to_vec() }
    }

    /// How a seal names this key.
    pub(super) fn label(&self) -> String {
        label(&self.name, &self.id)
    }

    pub(super) fn verifies(&self, text: &str, signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, &self.bytes).verify(text.as_bytes(), signature).is_ok()
    }
}

impl PrivateKey {
    /// Makes a key in a new file that only its owner can read.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let seed: [u8; 32] = random()?;
        let key = Self::from_seed(NAME, &seed).ok_or_else(|| refused("cannot make a key"))?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(path).at("create", path)?;
        let text = format!("{PRIVATE}{}+{}\n", key.public.label(), encode(&seed));
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).at("write", path)?;
        Ok(key)
    }

    fn from_seed(name: &str, seed: &[u8]) -> Option<Self> {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed).ok()?;
        Some(Self { public: PublicKey::new(name, pair.public_key().as_ref()), pair })
    }

    /// The key that verifies what this one signs.
    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    pub(super) fn sign(&self, text: &str) -> Vec<u8> {
        self.pair.sign(text.as_bytes()).as_ref().to_vec()
    }
}

pub(super) fn label(name: &str, id: &[u8]) -> String {
    format!("{name}+{}", hex::encode(id))
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| refused("cannot get random bytes"))?;
    Ok(bytes)
}

fn encode(key: &[u8]) -> String {
    BASE64_STANDARD.encode([&[ALGORITHM], key].concat())
}

/// A key's name, id and bytes.
fn decode(text: &str) -> Option<(&str, &str, Vec<u8>)> {
    let (name, rest) = text.split_once('+')?;
    let (id, key) = rest.split_once('+')?;
    let key = BASE64_STANDARD.decode(key).ok()?.strip_prefix(&[ALGORITHM])?.to_vec();
    let is_name = !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control());
    (is_name && key.len() == 32).then_some((name, id, key))
}

/// No message repeats the text, which may be a private key.
fn refused(why: &str) -> Error {
    Error::new(ErrorKind::Setup, why)
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.contains(PRIVATE) {
            return Err(refused("found a private key, expected the public one"));
        }
        decode(text.trim())
            .and_then(|(name, id, key)| {
                Some(Self::new(name, &key)).filter(|key| hex::encode(key.id) == id)
            })
            .ok_or_else(|| refused("expected a whole public key, such as tool-audit+1a2b3c4d+AQ…"))
    }
}

impl FromStr for PrivateKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        (text.trim().strip_prefix(PRIVATE).and_then(decode))
            .and_then(|(name, id, seed)| {
                Self::from_seed(name, &seed).filter(|key| hex::encode(key.public.id) == id)
            })
            .ok_or_else(|| refused("expected a whole private key, which begins with PRIVATE+KEY+"))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}", self.label(), encode(&self.bytes))
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PrivateKey").field(&self.public.label()).finish()
    }
}
