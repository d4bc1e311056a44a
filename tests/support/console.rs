//! Runs a page's `console` block in a shell, and compares what that prints with the page.
#![allow(dead_code)]

use std::path::Path;
use std::process::Command;

/// A fenced block, and the prose that leads up to it.
pub(crate) struct Block<'a> {
    pub(crate) prose: &'a str,
    pub(crate) language: &'a str,
    pub(crate) text: &'a str,
}

pub(crate) fn blocks(page: &str) -> Vec<Block<'_>> {
    let parts: Vec<_> = page.split("```").collect();
    let blocks = parts.chunks_exact(2).map(|pair| {
        let (language, text) = pair[1].split_once('\n').unwrap();
        Block { prose: pair[0], language, text }
    });
    blocks.collect()
}

/// Times, durations and the bars drawn from them differ from run to run.
fn words(text: &str) -> Vec<String> {
    let mut words: Vec<_> = text.split_whitespace().collect();
    words.retain(|word| {
        !word.contains(['█', '·']) && !word.trim_end_matches([',', ':']).ends_with('Z')
    });
    let is_duration = |at: usize| words.get(at + 1) == Some(&"ms");
    (0..words.len()).filter(|&at| !is_duration(at)).map(|at| words[at].to_owned()).collect()
}

/// What the script prints on both streams, with `tool-audit` on the path.
fn shell(tool_audit: &Path, folder: &Path, script: &str) -> String {
    let bin = tool_audit.parent().unwrap();
    let output = Command::new("sh")
        .args(["-c", &format!("exec 2>&1\n{script}")])
        .current_dir(folder)
        .env_clear()
        .env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()))
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn check_console(tool_audit: &Path, folder: &Path, prelude: &str, console: &str) {
    let (mut script, mut expected) = (String::new(), String::new());
    for line in console.lines() {
        match line.strip_prefix("$ ").or_else(|| script.ends_with("\\\n").then_some(line)) {
            Some(command) => script.extend([command, "\n"]),
            None => expected.extend([line, "\n"]),
        }
    }
    let printed = shell(tool_audit, folder, &format!("{prelude}\n{script}"));
    assert_eq!(words(&printed), words(&expected), "{script}\n{printed}");
}
