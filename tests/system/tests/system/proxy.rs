//! The official Python and TypeScript clients, on real MCP servers, through `tool-audit proxy`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::collector::*;
use crate::console::{blocks, check_console};
use crate::support::*;

/// With a copy of all that passes on each side of the proxy.
const TAPPED: &str = r#"cd "$FOLDER" && tee from-host | "$TOOL_AUDIT" proxy --journal audit -- \
    sh -c 'tee to-server | "$@" | tee from-server' sh "$@" | tee to-host"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Host {
    Python,
    TypeScript,
}
const HOSTS: [Host; 2] = [Host::Python, Host::TypeScript];

struct Session {
    folder: TempDir,
    host: Host,
}

impl Session {
    fn new(host: Host) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), host }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn shell(&self, script: &str) -> String {
        succeed(Command::new("sh").args(["-ec", script]).current_dir(&self.folder)).0
    }

    /// Gives what the client made of each call.
    fn play(&self, server: &[&Path], calls: &Value) -> Vec<Value> {
        let script = |name| repository("tests/system/agents").join(name);
        let mut host = match self.host {
            Host::Python => Command::new(tool("agents/bin/python")),
            Host::TypeScript => Command::new("node"),
        };
        match self.host {
            Host::Python => host.arg(script("mcp_host.py")),
            Host::TypeScript => {
                let script = File::open(script("mcp_host.mjs")).unwrap();
                host.args(["--input-type=module", "-"]).current_dir(tool("node")).stdin(script)
            }
        };
        host.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        host.env("FOLDER", self.folder.path()).env("TOOL_AUDIT", tool_audit().get_program());
        host.env("PYTHONPYCACHEPREFIX", tool("agents").join("cache"));
        host.arg(calls.to_string()).args(["sh", "-c", TAPPED, "sh"]).args(server);
        serde_json::from_str(&succeed(&mut host).0).unwrap()
    }

    /// No call repeats another.
    fn play_unchanged(&self, server: &[&Path], calls: &Value) -> Vec<Value> {
        let results = self.play(server, calls);
        assert_eq!(self.read("from-host"), self.read("to-server"), "{:?}", self.host);
        assert_eq!(self.read("from-server"), self.read("to-host"), "{:?}", self.host);
        let records = self.records();
        let tools = Vec::from_iter(records.iter().map(|record| &record["tool"]));
        assert_eq!(tools, Vec::from_iter(list(calls).map(|call| &call["name"])));
        for (record, result) in records.iter().zip(&results) {
            assert_eq!(
                record["outcome"],
                if result["isError"] == true { "failed" } else { "done" }
            );
        }
        results
    }

    fn records(&self) -> Vec<Value> {
        json_lines(&self.shell("cat audit/*.jsonl"))
    }
}

fn call(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

fn status(result: &Value) -> &Value {
    &result["_meta"]["tracing-tool-audit/answer"]["status"]
}

#[test]
fn everything_passes_with_its_progress_sampling_questions_and_tasks() {
    for host in HOSTS {
        let mut calls = vec![
            call("echo", json!({"message": "né 🧾"})),
            call("echo", json!({"message": "né 🧾"})),
            call("get-tiny-image", json!({})),
            call("get-structured-content", json!({"location": "Chicago"})),
            call("get-sum", json!({"a": "no number"})),
            call("trigger-long-running-operation", json!({"duration": 0.3, "steps": 3})),
            call("trigger-sampling-request", json!({"prompt": "hello"})),
            call("trigger-elicitation-request", json!({})),
        ];
        if host == Host::TypeScript {
            calls.push(
                json!({"name": "simulate-research-query", "arguments": {"topic": "x"}, "task": {}}),
            );
        }
        let session = Session::new(host);
        let results = session.play_unchanged(
            &[&tool("node/node_modules/.bin/mcp-server-everything")],
            &json!(calls),
        );
        assert_eq!(
            results.iter().filter(|result| result["isError"] == true).count(),
            1,
            "{results:?}"
        );
        for method in ["notifications/progress", "sampling/createMessage", "elicitation/create"] {
            assert!(session.read("to-host").contains(method), "{host:?} got no {method}");
        }
        assert!(
            ["resources/read", "prompts/get"]
                .iter()
                .all(|it| session.read("to-server").contains(it))
        );
        assert_eq!(session.read("to-server").contains("tasks/result"), host == Host::TypeScript);
    }
}

#[test]
fn the_filesystem_server_passes_and_an_edit_is_not_made_twice() {
    for host in HOSTS {
        let (session, server) =
            (Session::new(host), tool("node/node_modules/.bin/mcp-server-filesystem"));
        let (server, path) = ([&*server, Path::new(".")], session.folder.path().join("list"));
        let read = call("read_text_file", json!({"path": path}));
        let edit = call(
            "edit_file",
            json!({"path": path, "edits": [{"oldText": "milk", "newText": "milk, eggs"}]}),
        );
        let write = call("write_file", json!({"path": path, "content": "milk"}));
        session.play_unchanged(&server, &json!([read, write, write, read, edit, read]));
        assert_eq!(status(&session.play(&server, &json!([edit]))[0]), "repeat");
        assert_eq!(session.read("list"), "milk, eggs");
    }
}

#[test]
fn the_git_server_passes_and_a_commit_is_not_made_twice() {
    for host in HOSTS {
        let (session, server) = (Session::new(host), tool("agents/bin/mcp-server-git"));
        session.shell("git init -q repo; cd repo; git config user.name test; git config user.email test@localhost; touch a b");
        let git = |name: &str, mut arguments: Value| {
            arguments["repo_path"] = json!(session.folder.path().join("repo"));
            call(name, arguments)
        };
        let (look, commit) =
            (git("git_status", json!({})), git("git_commit", json!({"message": "Add"})));
        session.play_unchanged(
            &[&server],
            &json!([look, git("git_add", json!({"files": ["a"]})), commit, look]),
        );
        // Only the Python client and this server share the revision with no `initialize`.
        assert_eq!(session.read("to-server").contains(r#""initialize""#), host == Host::TypeScript);
        session.shell("git -C repo add b");
        assert_eq!(status(&session.play(&[&server], &json!([commit]))[0]), "repeat");
        assert_eq!(session.shell("git -C repo rev-list --count HEAD"), "1\n");
    }
}

#[test]
fn a_client_that_times_out_gets_the_invoice_when_it_retries() {
    for host in HOSTS {
        let (session, bill) = (Session::new(host), call("create_invoice", json!({"order": "o-7"})));
        let mut impatient = bill.clone();
        impatient["timeout"] = 2.into();
        let server =
            [&*tool("agents/bin/python"), &repository("tests/system/agents/mcp_billing.py")];
        let results = session.play(&server, &json!([impatient, bill]));
        assert!(results[0]["error"].as_str().unwrap().contains("timed out"), "{results:?}");
        assert_eq!(status(&results[1]), "done_before", "{results:?}");
        assert_eq!(results[1]["structuredContent"], json!({"id": "inv-1"}));
        assert_eq!(session.read("invoices"), "o-7 by on-call\n");
        assert_eq!(session.read("to-host").contains("input_required"), host == Host::Python);
        let outcomes =
            Vec::from_iter(session.records().into_iter().map(|it| it["outcome"].clone()));
        assert_eq!(outcomes, ["done", "done before"]);
    }
}

#[test]
fn the_page_s_commands_print_what_it_shows() {
    let (folder, page) =
        (tempfile::tempdir().unwrap(), fs::read_to_string(repository("docs/mcp.md")).unwrap());
    // The page's package is installed already, and the tests reach no registry.
    let (bin, server) =
        (folder.path().join("bin"), tool("node/node_modules/.bin/mcp-server-filesystem"));
    let npx = format!(
        "#!/bin/sh\n[ $2 = @modelcontextprotocol/server-filesystem ] && shift 2 && exec {server:?} \"$@\""
    );
    fs::create_dir(&bin).and_then(|()| fs::write(bin.join("npx"), npx)).unwrap();
    fs::set_permissions(bin.join("npx"), PermissionsExt::from_mode(0o755)).unwrap();
    let prelude = format!("export HOME=$PWD PATH={}:$PATH", bin.display());
    let mut consoles = blocks(&page);
    consoles.retain(|block| block.language == "console");
    assert!(consoles.len() >= 2);
    for console in consoles {
        check_console(Path::new(tool_audit().get_program()), folder.path(), &prelude, console.text);
    }
}
