//! A running proxy. Its server is two `cat`s on named pipes, so a test speaks for both sides.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tracing_tool_audit::journal::{Entry, Reader};

use crate::support::{Running, eventually, succeed};

const SERVER: &str = r#"cat "$PIPES/from" & exec cat > "$PIPES/to""#;
pub(crate) const TIMED_OUT: &str = "McpError: MCP error -32001: Request timed out";
const ANSWER: &str = "/result/_meta/tracing-tool-audit~1answer";

/// The working directory and home of any number of proxies.
#[derive(Clone)]
pub(crate) struct Folder(Rc<TempDir>);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(Rc::new(tempfile::tempdir().unwrap()))
    }

    pub(crate) fn with_settings(settings: &str) -> Self {
        let folder = Self::new();
        fs::write(folder.join("audit.toml"), settings).unwrap();
        folder
    }

    pub(crate) fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tool-audit"));
        command.args(words.split_whitespace()).current_dir(self.0.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.0.path());
        if self.join("audit.toml").exists() {
            command.env("TOOL_AUDIT_CONFIG", "audit.toml");
        }
        command
    }

    pub(crate) fn json(&self, words: &str) -> Value {
        let output = self.command(words).arg("--json").output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    /// With the journal `audit`, after `initialize` and `tools/list`.
    pub(crate) fn start(&self, flags: &str) -> Proxy {
        let mut proxy = self.start_as(self.command(&format!("proxy --journal audit {flags}")), &[]);
        proxy.introduce("2025-11-25");
        proxy.list_tools();
        proxy
    }

    /// `words` are the server's further arguments, which it ignores.
    pub(crate) fn start_as(&self, mut command: Command, words: &[&str]) -> Proxy {
        let pipes = tempfile::tempdir().unwrap();
        succeed(Command::new("mkfifo").args(["to", "from"]).current_dir(&pipes));
        command.args(["--", "sh", "-c", SERVER]).args(words).env("PIPES", pipes.path());
        let errors = File::options().create(true).append(true).open(self.join("stderr")).unwrap();
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let (output, to) = (child.stdout.take().unwrap(), pipes.path().join("to"));
        listen(Side::Host, move || output, sender.clone());
        listen(Side::Server, move || File::open(to).unwrap(), sender);
        Proxy {
            folder: self.clone(),
            from_host: child.stdin.take(),
            from_server: File::options().write(true).open(pipes.path().join("from")).ok(),
            process: Running(child),
            lines,
            unread: Default::default(),
            requests: 0,
            made: 0,
            _pipes: pipes,
        }
    }

    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(self.join("stderr")).unwrap()
    }

    /// Those of calls that have ended, or whose process has, in the order in which they began.
    pub(crate) fn records(&self) -> Vec<Value> {
        records_in(&self.join("audit"))
    }

    pub(crate) fn outcomes(&self) -> Vec<String> {
        self.records().iter().map(|record| record["outcome"].as_str().unwrap().into()).collect()
    }

    pub(crate) fn wait_for_records(&self, count: usize) {
        eventually("the records", || self.records().len() >= count);
    }
}

pub(crate) fn records_in(journal: &Path) -> Vec<Value> {
    let records = Reader::open(journal).unwrap().filter_map(|entry| match entry.unwrap() {
        Entry::Closed(record) | Entry::Interrupted(record) => Some(record.to_string()),
        Entry::Open(_) => None,
        other => panic!("{other:?}"),
    });
    let mut records = Vec::from_iter(records.map(|line| line.parse::<Value>().unwrap()));
    records.sort_by_key(|record| record["started_at"].to_string());
    records
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    Host,
    Server,
}

fn listen<R: Read>(
    side: Side,
    open: impl FnOnce() -> R + Send + 'static,
    lines: Sender<(Side, Vec<u8>)>,
) {
    std::thread::spawn(move || {
        let (mut input, mut line) = (BufReader::new(open()), Vec::new());
        while input.read_until(b'\n', &mut line).unwrap() > 0 {
            _ = lines.send((side, std::mem::take(&mut line)));
        }
    });
}

pub(crate) struct Proxy {
    pub(crate) folder: Folder,
    pub(crate) process: Running,
    pub(crate) from_host: Option<ChildStdin>,
    pub(crate) from_server: Option<File>,
    lines: Receiver<(Side, Vec<u8>)>,
    unread: VecDeque<(Side, Vec<u8>)>,
    requests: u64,
    made: u64,
    _pipes: TempDir,
}

impl Proxy {
    pub(crate) fn new() -> Self {
        Folder::new().start("")
    }

    pub(crate) fn write(&mut self, side: Side, bytes: impl AsRef<[u8]>) {
        match side {
            Side::Host => self.from_host.as_mut().unwrap().write_all(bytes.as_ref()).unwrap(),
            Side::Server => self.from_server.as_mut().unwrap().write_all(bytes.as_ref()).unwrap(),
        }
    }

    pub(crate) fn host_says(&mut self, message: impl ToString) {
        self.write(Side::Host, message.to_string() + "\n");
    }

    pub(crate) fn server_says(&mut self, message: impl ToString) {
        self.write(Side::Server, message.to_string() + "\n");
    }

    /// The next line that gets to one of these sides. The limit only ends a test that would hang.
    #[track_caller]
    pub(crate) fn line_at(&mut self, sides: &[Side]) -> (Side, Vec<u8>) {
        loop {
            if let Some(at) = self.unread.iter().position(|(side, _)| sides.contains(side)) {
                return self.unread.remove(at).unwrap();
            }
            let line = self.lines.recv_timeout(Duration::from_secs(60));
            self.unread.push_back(line.expect("no line came"));
        }
    }

    #[track_caller]
    pub(crate) fn text_at(&mut self, side: Side) -> String {
        String::from_utf8(self.line_at(&[side]).1).unwrap().trim_end().to_owned()
    }

    #[track_caller]
    pub(crate) fn host_gets(&mut self) -> Value {
        self.text_at(Side::Host).parse().unwrap()
    }

    #[track_caller]
    pub(crate) fn server_gets(&mut self) -> Value {
        self.text_at(Side::Server).parse().unwrap()
    }

    /// Sees that nothing else is on its way to either side, and that all so far has been read.
    #[track_caller]
    pub(crate) fn assert_quiet(&mut self) {
        self.host_says("quiet");
        assert_eq!(self.text_at(Side::Server), "quiet");
        self.server_says("quiet");
        assert_eq!(self.text_at(Side::Host), "quiet");
    }

    /// Gives its id.
    pub(crate) fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        self.host_says(request(self.requests, method, params));
        self.requests.into()
    }

    /// A request that reaches the server, and whose result reaches the host as it is.
    #[track_caller]
    pub(crate) fn exchange(&mut self, method: &str, params: Value, result: Value) {
        let id = self.ask(method, params.clone());
        assert_eq!(self.server_gets(), request(&id, method, params));
        self.server_says(response(&id, &result));
        assert_eq!(self.host_gets(), response(&id, result));
    }

    pub(crate) fn introduce(&mut self, revision: &str) {
        let result = json!({"protocolVersion": revision, "serverInfo": {"name": "desk"}});
        self.exchange("initialize", json!({"protocolVersion": revision}), result);
    }

    pub(crate) fn list_tools(&mut self) {
        let tools = json!([
            {"name": "get_issue", "annotations": {"readOnlyHint": true}},
            {"name": "set_status", "annotations": {"idempotentHint": true}},
            {"name": "create_issue", "outputSchema": {"type": "object"}},
            {"name": "send"},
        ]);
        self.exchange("tools/list", json!({}), json!({"tools": tools}));
    }

    /// Gives its id once the server has it.
    #[track_caller]
    pub(crate) fn begin(&mut self, params: Value) -> Value {
        let id = self.ask("tools/call", params);
        assert_eq!(self.server_gets()["id"], id);
        id
    }

    pub(crate) fn cancel(&mut self, id: &Value, reason: &str) {
        self.host_says(cancellation(id, reason));
    }

    /// The server makes the next of `id-1`, `id-2` and so on.
    pub(crate) fn finish(&mut self, id: &Value) {
        self.made += 1;
        self.server_says(response(id, made(&format!("id-{}", self.made))));
    }

    /// The server makes something if it is asked.
    #[track_caller]
    pub(crate) fn call(&mut self, params: Value) -> Called {
        self.call_with(params, Self::finish)
    }

    #[track_caller]
    pub(crate) fn call_failing(&mut self, params: Value, error: &str) -> Called {
        self.call_with(params, |proxy, id| proxy.server_says(response(id, failure(error))))
    }

    #[track_caller]
    fn call_with(&mut self, params: Value, serve: impl FnOnce(&mut Self, &Value)) -> Called {
        let id = self.ask("tools/call", params);
        let (side, line) = self.line_at(&[Side::Host, Side::Server]);
        let mut answer: Value = serde_json::from_slice(&line).unwrap();
        assert_eq!(answer["id"], id, "{answer}");
        if side == Side::Server {
            serve(self, &id);
            answer = self.host_gets();
        }
        Called { is_made: side == Side::Server, answer }
    }

    /// As a model that means its call: told `repeat`, it sends it again.
    #[track_caller]
    pub(crate) fn insist(&mut self, params: Value) -> Called {
        let called = self.call(params.clone());
        if status(&called.answer) != "repeat" {
            return called;
        }
        std::thread::sleep(Duration::from_millis(1100));
        self.call(params)
    }

    pub(crate) fn kill(self) -> Folder {
        self.folder.clone()
    }

    /// The host closes its end. Gives the exit status.
    pub(crate) fn close(&mut self) -> i32 {
        self.from_host = None;
        exit_status(&mut self.process)
    }
}

pub(crate) fn exit_status(process: &mut Running) -> i32 {
    eventually("the proxy's end", || process.0.try_wait().unwrap().is_some());
    process.0.wait().unwrap().code().unwrap()
}

#[derive(Debug)]
pub(crate) struct Called {
    pub(crate) is_made: bool,
    pub(crate) answer: Value,
}

impl Called {
    #[track_caller]
    pub(crate) fn made(self) -> Value {
        assert!(self.is_made, "{self:?}");
        self.answer
    }

    #[track_caller]
    pub(crate) fn stopped_as(self, wanted: &str) -> Value {
        assert!(!self.is_made && status(&self.answer) == wanted, "{self:?}");
        self.answer
    }
}

/// The guard's, or null.
pub(crate) fn note_in(answer: &Value) -> &Value {
    answer.pointer(ANSWER).unwrap_or(&Value::Null)
}

pub(crate) fn status(answer: &Value) -> &str {
    note_in(answer)["status"].as_str().unwrap_or_default()
}

pub(crate) fn tool(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

pub(crate) fn hi() -> Value {
    tool("send", json!({"text": "hi"}))
}

/// `params` with more members.
pub(crate) fn with(mut params: Value, more: Value) -> Value {
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    params
}

pub(crate) fn request(id: impl serde::Serialize, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub(crate) fn response(id: impl serde::Serialize, result: impl serde::Serialize) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub(crate) fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub(crate) fn cancellation(id: &Value, reason: &str) -> Value {
    notification("notifications/cancelled", json!({"requestId": id, "reason": reason}))
}

pub(crate) fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

pub(crate) fn made(id: &str) -> Value {
    with(text(&format!("Made {id}")), json!({"structuredContent": {"id": id}}))
}

pub(crate) fn failure(error: &str) -> Value {
    with(text(error), json!({"isError": true}))
}
