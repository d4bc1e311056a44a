use std::fs::{self, File};
use std::process::Command;

use tracing_tool_audit::{Journal, layer, tool_call};

use crate::collector::{tool, tool_audit};
use crate::support::*;

#[test]
fn go_verifies_our_notes_and_signs_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| succeed(tool_audit().args(line.split(' ')).current_dir(&folder)).0;
    let public = run("seal --new-key key");
    let private = fs::read_to_string(folder.path().join("key")).unwrap();
    let go = |note: &str| {
        let path = folder.path().join("note");
        fs::write(&path, note).unwrap();
        let mut command = Command::new(tool("open_notes"));
        command.args([public.trim(), private.trim()]).stdin(File::open(path).unwrap());
        command
    };

    let journal = Journal::open(folder.path().join("journal")).unwrap();
    with_layer(layer().with_journal(journal), || drop(tool_call!(tool = "bill")));
    for has_lines in [true, false] {
        let seal = run("seal journal --key key");
        assert_eq!(seal.contains("\nlines "), has_lines);
        assert_eq!(succeed(&mut go(&seal)).0, seal);
        let refused = go(&seal.replace("sequence ", "sequence 1")).output().unwrap();
        assert!(String::from_utf8(refused.stderr).unwrap().contains("invalid signature"));
    }
}
