//! A journal with a key beside it, for the command to seal.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use crate::run::{Folder, Ran};

pub(crate) const SEGMENT: &str = "journal/00000000000000a1-000001.jsonl";
pub(crate) const SEALS: &str = "journal/journal.seals";
pub(crate) const STATE: &str = "journal/sealer.state";

pub(crate) struct Sealed(pub(crate) Folder);

impl Sealed {
    /// With no seal yet.
    pub(crate) fn empty() -> Self {
        let folder = Folder::with_log("");
        let public = folder.run("seal --new-key key").stdout;
        let sealed = Self(folder.with("public", public));
        fs::create_dir(sealed.path("journal")).unwrap();
        sealed
    }

    /// Three seals of two lines each.
    pub(crate) fn thrice() -> Self {
        let sealed = Self::empty();
        for n in [1, 3, 5] {
            sealed.append(SEGMENT, &format!("call {n}\ncall {}\n", n + 1));
            assert_eq!(sealed.seal().status, 0);
        }
        sealed
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.0.path().join(name)
    }

    pub(crate) fn append(&self, name: &str, text: &str) {
        let mut file = File::options().create(true).append(true).open(self.path(name)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// Keeps what is printed in `anchors`.
    pub(crate) fn seal(&self) -> Ran {
        let ran = self.0.run("seal journal --key key");
        self.append("anchors", &ran.stdout);
        ran
    }

    #[track_caller]
    pub(crate) fn expect(&self, flags: &str, status: i32, says: &str) -> String {
        let ran = self.0.run(format!("verify journal --public-key public {flags}").trim());
        assert!(ran.status == status && ran.stdout.contains(says), "{says}: {ran:#?}");
        ran.stdout
    }
}
