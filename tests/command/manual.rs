//! Runs the commands of the page on investigating, and compares what they print with the page.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use crate::support::*;

const PAGE: &str = include_str!("../../docs/investigating.md");

/// Times, durations and the bars drawn from them differ from run to run.
fn words(text: &str) -> Vec<String> {
    let mut words: Vec<_> = text.split_whitespace().collect();
    words.retain(|word| {
        !word.contains(['█', '·']) && !word.trim_end_matches([',', ':']).ends_with('Z')
    });
    let is_duration = |at: usize| words.get(at + 1) == Some(&"ms");
    (0..words.len()).filter(|&at| !is_duration(at)).map(|at| words[at].to_owned()).collect()
}

#[test]
fn the_page_s_commands_print_what_it_shows() {
    let folder = tempfile::tempdir().unwrap();
    succeed(example("incident").arg(folder.path()));
    let bin = Path::new(env!("CARGO_BIN_EXE_tool-audit")).parent().unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());

    let sessions: Vec<_> =
        PAGE.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(sessions.len() >= 5);
    for session in sessions {
        let (mut script, mut expected) = (String::from("exec 2>&1\n"), String::new());
        for line in session.lines() {
            match line.strip_prefix("$ ").or_else(|| script.ends_with("\\\n").then_some(line)) {
                Some(command) => script.extend([command, "\n"]),
                None => expected.extend([line, "\n"]),
            }
        }
        let output = Command::new("sh")
            .args(["-c", &script])
            .current_dir(&folder)
            .env_clear()
            .env("PATH", &path)
            .output()
            .unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(words(&printed), words(&expected), "{script}\n{printed}");
    }
    assert!(folder.path().join("incident.html").exists());
}
