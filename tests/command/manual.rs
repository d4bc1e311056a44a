//! Runs the commands of the manual in a shell, and compares what they print with the page.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::console::{blocks, check_console};
use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const TOOL_AUDIT: &str = env!("CARGO_BIN_EXE_tool-audit");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// Checks a page on the files of the example `incident`, and gives the folder as it left it.
fn check_on_the_incident(page: &str, at_least: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    succeed(example("incident").arg(folder.path()));
    let page = read(page);
    let mut consoles = blocks(&page);
    consoles.retain(|block| block.language == "console");
    assert!(consoles.len() >= at_least);
    consoles
        .iter()
        .for_each(|block| check_console(TOOL_AUDIT.as_ref(), folder.path(), "", block.text));
    folder
}

#[test]
fn the_incident_s_commands_print_what_its_page_shows() {
    let folder = check_on_the_incident("docs/investigating.md", 5);
    assert!(folder.path().join("incident.html").exists());
}

#[test]
fn the_nightly_check_s_commands_print_what_its_page_shows() {
    let folder = check_on_the_incident("docs/nightly.md", 2);
    assert!(folder.path().join("tonight.html").exists());
    let pages = fs::read_to_string(folder.path().join("pages.jsonl")).unwrap();
    assert_eq!(json_lines(&pages)[0]["concern"], "duplicated");
}

/// A new project would need a registry and a build of its own. So each of the page's programs has
/// to be an example, letter for letter, and `cargo run` starts that example.
#[test]
fn the_tutorial_s_programs_and_commands_print_what_it_shows() {
    let folder = tempfile::tempdir().unwrap();
    let page = read("docs/tutorial.md");
    let (mut cargo, mut programs, mut consoles) = (String::new(), Vec::new(), 0);
    for block in blocks(&page) {
        match block.language {
            "sh" => {}
            "rust" if block.prose.contains("`src/billing.rs`") => {
                assert_eq!(block.text, read("examples/tutorial/billing.rs"));
            }
            "rust" => {
                assert!(block.prose.contains("`src/main.rs`"));
                let name = ["recorded", "guarded"]
                    .into_iter()
                    .find(|name| block.text == read(format!("examples/tutorial/{name}.rs")))
                    .unwrap_or_else(|| panic!("in no example:\n{}", block.text));
                let program = build(&["--all-features", "--example", &format!("tutorial_{name}")]);
                cargo = format!(
                    r#"cargo() {{ [ "$1 $2" = "run -q" ] && shift 2 && "{}" "$@"; }}"#,
                    program.display()
                );
                programs.push(name);
            }
            "console" => {
                check_console(TOOL_AUDIT.as_ref(), folder.path(), &cargo, block.text);
                consoles += 1;
            }
            other => panic!("a block of {other} would go untested"),
        }
    }
    assert_eq!(programs, ["recorded", "guarded"]);
    assert!(consoles >= 5);
}

fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// As GitHub names them.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
        let text: String = heading.chars().filter(kept).collect();
        text.trim().to_lowercase().replace(' ', "-")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let files = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let mut pages: Vec<PathBuf> =
        files.map(|file| Path::new("docs").join(file.unwrap().file_name())).collect();
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    let readme = read("README.md");
    for page in &pages {
        assert!(readme.contains(&format!("]({})", page.display())), "{page:?} is not listed");
    }

    for page in pages.into_iter().chain(["README.md".into()]) {
        let text = prose(&read(&page));
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_found = Path::new(ROOT).join(&target).exists()
                && (anchor.is_empty() || anchors(&read(&target)).contains(&anchor.to_owned()));
            assert!(is_found, "{page:?} links to {link}");
        }
    }
}
