//! The time that `tool-audit proxy` adds to a call, beside `effectfence wrap`, and its memory.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::process::{median, output, repository, tool_audit};

const ROUNDS: usize = 9;
const CALLS_A_ROUND: usize = 300;
const CALLS_FOR_MEMORY: usize = 100_000;

pub(crate) fn run() -> Result<()> {
    let dir = tempfile::tempdir_in(repository("target"))?;
    let (tool_audit, server) = (tool_audit()?, std::env::current_exe()?);
    let ours = |journal: &str| {
        let mut command = Command::new(&tool_audit);
        command.args(["proxy", "--journal"]).arg(dir.path().join(journal)).arg("--").arg(&server);
        command
    };
    let mut theirs = Command::new(effectfence()?);
    theirs.env_clear().env("HOME", dir.path()).args(["wrap", "--"]).arg(&server);
    let [direct, ours_first, theirs] =
        [Command::new(&server), ours("timed"), theirs].map(Host::start);
    let mut hosts = [direct?, ours_first?, theirs?];

    println!("\n| A call, µs | Direct | Added by us | By effectfence | Ours against theirs |");
    println!("|---|--:|--:|--:|--:|");
    for (name, tool) in [("Read-only", "read"), ("Guarded", "write")] {
        let mut times = [(); 3].map(|()| Vec::new());
        for _ in 0..ROUNDS {
            for (host, times) in hosts.iter_mut().zip(&mut times) {
                (0..CALLS_A_ROUND)
                    .try_for_each(|_| host.call(tool).map(|time| times.push(time)))?;
            }
        }
        let [direct, ours, theirs] = times.map(|times| median(times, |&time| time));
        let (ours, theirs) = (ours - direct, theirs - direct);
        println!("| {name} | {direct:.0} | {ours:.0} | {theirs:.0} | {:.2} |", ours / theirs);
    }

    let mut host = Host::start(ours("long"))?;
    (0..CALLS_FOR_MEMORY).try_for_each(|_| host.call("write").map(drop))?;
    println!("\nThe peak after {CALLS_FOR_MEMORY} guarded calls is {:.0} MiB.", host.peak_mib()?);
    Ok(())
}

fn effectfence() -> Result<PathBuf> {
    let root = repository("target/tools/effectfence");
    let program = root.join("bin/effectfence");
    if !program.exists() {
        output(
            Command::new(env!("CARGO")).args(["install", "effectfence@0.3.0", "--root"]).arg(&root),
        )?;
    }
    Ok(program)
}

struct Host {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    requests: u64,
}

impl Host {
    fn start(mut command: Command) -> Result<Self> {
        command
            .arg("--mcp-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let mut host = Self { child, input, output: BufReader::new(output), requests: 0 };
        let client = json!({"name": "bench", "version": "1"});
        host.ask(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )?;
        writeln!(host.input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)?;
        host.ask("tools/list", json!({}))?;
        Ok(host)
    }

    /// Gives the answer and its microseconds.
    fn ask(&mut self, method: &str, params: Value) -> Result<(Value, f64)> {
        self.requests += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params});
        let (request, mut answer, began) = (format!("{request}\n"), String::new(), Instant::now());
        self.input.write_all(request.as_bytes())?;
        self.output.read_line(&mut answer)?;
        let time = began.elapsed().as_secs_f64() * 1e6;
        Ok((serde_json::from_str(&answer)?, time))
    }

    /// No two are the same, and each has to reach the server.
    fn call(&mut self, tool: &str) -> Result<f64> {
        let number = self.requests;
        let arguments =
            json!({"number": number, "title": "The printer on the third floor is on fire"});
        let (answer, time) =
            self.ask("tools/call", json!({"name": tool, "arguments": arguments}))?;
        ensure!(answer["result"]["content"][0]["text"] == made(&number.into()), "{answer}");
        Ok(time)
    }

    fn peak_mib(&self) -> Result<f64> {
        let status =
            fs::read_to_string(Path::new("/proc").join(format!("{}/status", self.child.id())))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("no peak")?.trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn made(number: &Value) -> String {
    json!({"id": number}).to_string()
}

/// It answers at once.
pub(crate) fn server() -> Result<()> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("initialize") => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "bench", "version": "1"},
            }),
            Some("tools/list") => json!({"tools": [
                {"name": "read", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}},
                {"name": "write", "inputSchema": {"type": "object"}},
            ]}),
            _ => {
                json!({"content": [{"type": "text", "text": made(&request["params"]["arguments"]["number"])}]})
            }
        };
        let answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        io::stdout().write_all(format!("{answer}\n").as_bytes())?;
    }
    Ok(())
}
