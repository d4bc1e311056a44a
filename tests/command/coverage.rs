//! Every answer says what it covers, and the command harms none of its inputs.

use serde_json::json;

use crate::run::*;

#[test]
fn every_output_says_what_it_covers() {
    let folder =
        Folder::with_log(NIGHT).with("quiet.log", "started\n").with("export", "id\ninv-1\n");
    let flags = "log quiet.log --since 2026-12-25 --tool b* --trust-key bill --html page.html";
    for command in ["report", "show run-1", "reconcile --against export"] {
        let ran = folder.run(&format!("{command} {flags}"));
        for output in [ran.stdout, folder.read("page.html")] {
            for said in [
                "log, quiet.log; 1 writer; since 2026-12-25T00:00:00.000Z",
                "--tool ",
                "bill honours keys for 24h",
                "no record in quiet.log",
            ] {
                assert!(output.contains(said), "{command}: {said}: {output}");
            }
        }
    }
    let expected = json!({
        "inputs": [{"name": "log", "records": 6}, {"name": "quiet.log", "records": 0}],
        "inputs_without_records": ["quiet.log"], "unread": [], "writers": 1, "export": null,
        "since": "2026-12-25T00:00:00.000Z", "until": null, "filters": ["--tool 'b*'"],
        "assumptions": ["bill honours keys for 24h"], "notes": [],
    });
    assert_eq!(folder.run(&format!("report --json {flags}")).json()["coverage"], expected);
}

#[test]
fn a_setting_that_matches_nothing_is_said() {
    let folder = Folder::with_log(NIGHT).with("export", "id,amount\nother,1\n");
    for (arguments, said) in [
        ("report --same account,amuont", "--same amuont matches no argument"),
        ("report --trust-key bil", "--trust-key bil matches no tool"),
        ("report --read-only serach", "--read-only serach matches no tool"),
        ("report --tool bill --tool mial", "--tool mial matches no tool"),
        (
            "reconcile --against export --id-column id --compare amount=amount",
            "--compare amount compared nothing",
        ),
    ] {
        assert!(folder.run(arguments).stdout.contains(said), "{arguments}");
        assert!(folder.run(&format!("{arguments} --json")).stderr.contains(said), "{arguments}");
    }
    assert!(
        !folder
            .run("report --same account --trust-key b* --read-only bill")
            .stdout
            .contains("matches no")
    );
}

#[test]
fn fail_on_never_is_for_what_should_have_happened() {
    let folder = Folder::with_log(
        NIGHT.lines().next().unwrap().replace("created", "rejected").replace("acted", "none"),
    );
    let ran = folder.run("report --fail-on never");
    assert!(ran.status == 1 && ran.stdout.ends_with("1 finding needs attention.\n"), "{ran:?}");
    assert_eq!(
        [folder.run("report").status, folder.run("report --fail-on never --read-only bill").status],
        [0, 0]
    );
}

#[test]
fn a_page_overwrites_only_an_empty_file_or_an_earlier_page() {
    let others = [
        ("a.jsonl", NIGHT),
        ("export.csv", "id\ninv-1\n"),
        ("other.html", "<!doctype html><title>Mine</title>"),
    ];
    let folder =
        others.iter().fold(Folder::with_log(NIGHT), |folder, (name, text)| folder.with(name, text));
    for (name, text) in others {
        for command in ["report", "show inv-1", "reconcile --against export.csv"] {
            folder.run(&format!("{command} --html {name} log")).assert_refused("would overwrite");
            assert_eq!(folder.read(name), text);
        }
    }
    let folder = folder.with("page.html", "");
    for id in ["inv-1", "inv-2"] {
        assert!(
            folder.run(&format!("show {id} --html page.html")).status == 0
                && folder.read("page.html").contains(id)
        );
    }
}
