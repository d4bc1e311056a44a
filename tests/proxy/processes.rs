//! However either side ends or stalls, nothing hangs or grows, and no process is left.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::proxy::*;
use crate::support::{Running, eventually, json_lines};

fn start(folder: &Folder, script: &str) -> Running {
    let mut command = folder.command("proxy --journal audit -- sh -c");
    command.arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Running(command.spawn().unwrap())
}

fn say(proxy: &mut Running, message: Value) {
    writeln!(proxy.0.stdin.as_mut().unwrap(), "{message}").unwrap();
}

fn all_of(pipe: Option<impl Read>) -> String {
    std::io::read_to_string(pipe.unwrap()).unwrap()
}

fn signal(proxy: &Running, signal: libc::c_int) {
    // SAFETY: it takes no pointer, and the process has not been waited for.
    assert_eq!(unsafe { libc::kill(proxy.0.id().cast_signed(), signal) }, 0);
}

/// A server two shells deep that heeds neither the end of its input nor SIGTERM, with a call open.
/// Each of its processes has the pipe that is given, so that ends when the last of them does.
fn stubborn_server(folder: &Folder) -> (Running, File) {
    crate::support::succeed(Command::new("mkfifo").arg(folder.join("alive")));
    let script = "exec 3> alive; trap '' TERM; echo null; read call; sh -c 'echo >&3; sleep 300; true'; true";
    let mut proxy = start(folder, script);
    let mut alive = File::open(folder.join("alive")).unwrap();
    say(&mut proxy, request(1, "tools/call", hi()));
    alive.read_exact(&mut [0]).unwrap();
    (proxy, alive)
}

#[track_caller]
fn assert_no_process_is_left(alive: File) {
    let reader = std::thread::spawn(|| all_of(Some(alive)));
    eventually("the server's end", || reader.is_finished());
}

#[test]
fn when_the_host_ends_the_session_no_process_is_left_and_open_calls_get_their_records() {
    for by in [None, Some(libc::SIGTERM), Some(libc::SIGINT), Some(libc::SIGHUP)] {
        let folder = Folder::new();
        let (mut proxy, alive) = stubborn_server(&folder);
        let input = proxy.0.stdin.take();
        match by {
            Some(by) => signal(&proxy, by),
            None => drop(input),
        }
        assert_eq!(exit_status(&mut proxy), by.map_or(0, |_| 128 + libc::SIGKILL));
        assert_no_process_is_left(alive);
        assert_eq!(folder.outcomes(), ["no answer"]);
        assert!(json_lines(&all_of(proxy.0.stdout.take()))[1]["error"].is_object());
    }
}

#[test]
fn when_the_proxy_is_killed_so_is_the_server() {
    let folder = Folder::new();
    let (proxy, alive) = stubborn_server(&folder);
    drop(proxy);
    assert_no_process_is_left(alive);
    assert_eq!(folder.outcomes(), ["interrupted"]);
}

#[test]
fn a_server_under_a_shell_is_given_sigterm_first() {
    let folder = Folder::new();
    let mut proxy = start(
        &folder,
        r#"sh -c "trap 'touch tidied; exit' TERM; touch up; sleep 300 & wait"; true"#,
    );
    eventually("its start", || folder.join("up").exists());
    signal(&proxy, libc::SIGTERM);
    exit_status(&mut proxy);
    assert!(folder.join("tidied").exists());
}

#[test]
fn a_call_just_before_the_end_of_the_input_is_answered_even_by_a_server_that_is_slow_to_start() {
    let (folder, answer) = (Folder::new(), response(1, made("a")));
    let mut proxy = start(&folder, &format!("sleep 6; read call; cat; echo '{answer}'; exit 4"));
    say(&mut proxy, request(1, "tools/call", hi()));
    proxy.0.stdin = None;
    assert_eq!(exit_status(&mut proxy), 4);
    assert_eq!(json_lines(&all_of(proxy.0.stdout.take())), [answer]);
    assert_eq!(folder.outcomes(), ["done"]);
}

#[test]
fn when_the_server_dies_open_requests_get_an_error_and_the_proxy_ends_as_it_did() {
    for (death, code, words) in [("exit 3", 3, "exit status: 3"), ("kill -9 $$", 137, "signal: 9")]
    {
        let folder = Folder::new();
        // Its child has its pipes, and lives on.
        let mut proxy = start(&folder, &format!("sleep 300 & read one; read two; {death}"));
        say(&mut proxy, request(1, "tools/call", hi()));
        say(&mut proxy, request(2, "resources/read", json!({})));
        assert_eq!(exit_status(&mut proxy), code);
        let answers = json_lines(&all_of(proxy.0.stdout.take()));
        assert_eq!(answers.len(), 2);
        assert!(answers.iter().all(|it| it["error"]["message"].as_str().unwrap().contains(words)));
        assert!(
            all_of(proxy.0.stderr.take())
                .contains(&format!("the MCP server sh has ended ({words}"))
        );
        assert_eq!(folder.outcomes(), ["no answer"]);
    }
}

#[test]
fn a_server_that_cannot_be_started_is_named_in_the_answer_to_the_first_request() {
    let folder = Folder::new();
    fs::write(
        folder.join("input"),
        format!("{}\n{}\n", request(1, "initialize", json!({})), request(2, "tools/call", hi())),
    )
    .unwrap();
    let mut command = folder.command("proxy --journal audit -- no-such-server --token hunter2");
    let output = command.stdin(File::open(folder.join("input")).unwrap()).output().unwrap();
    let [answers, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let why = "cannot start the MCP server no-such-server: there is no such program";
    assert_eq!([answers.matches(why).count(), errors.matches(why).count()], [2, 1], "{answers}");
    assert!(!errors.contains("hunter2"));
    assert_eq!((output.status.code(), folder.outcomes()), (Some(127), vec!["not sent".into()]));
}

#[test]
fn a_server_that_fills_standard_error_holds_up_nothing_else() {
    let folder = Folder::new();
    let mut proxy = start(&folder, "yes >&2 & cat");
    std::thread::sleep(Duration::from_millis(300));
    // This one makes the proxy say something there too.
    writeln!(proxy.0.stdin.as_mut().unwrap(), "tools/call").unwrap();
    let mut echo = String::new();
    BufReader::new(proxy.0.stdout.as_mut().unwrap()).read_line(&mut echo).unwrap();
    assert_eq!(echo, "tools/call\n");
    proxy.0.stdin = None;
    assert_eq!(exit_status(&mut proxy), 0);
}

/// The proxy has to stop taking `line`, which is longer than 1,000 bytes, and still heed SIGTERM.
#[track_caller]
fn assert_flood_is_held_back(server: &str, line: impl Fn(usize) -> Value + Send + 'static) {
    let folder = Folder::with_settings("tools.bill.identified-by = ['order']");
    let mut proxy = start(&folder, server);
    let (mut input, (written, progress)) =
        (proxy.0.stdin.take().unwrap(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        (0..).all(|number| {
            input.write_all(format!("{}\n", line(number)).as_bytes()).is_ok()
                && written.send(()).is_ok()
        })
    });
    let taken = std::iter::from_fn(|| progress.recv_timeout(Duration::from_secs(2)).ok());
    assert!(taken.take(10_000).count() < 10_000);
    signal(&proxy, libc::SIGTERM);
    exit_status(&mut proxy);
}

#[test]
fn a_side_that_stops_reading_holds_up_the_other_and_nothing_piles_up() {
    let long = || json!({"text": "x".repeat(1000)});
    assert_flood_is_held_back("sleep 300", move |_| notification("x", long()));
    // It echoes, and the host does not read.
    assert_flood_is_held_back("cat", move |_| notification("x", long()));
    // These the proxy answers by itself.
    assert_flood_is_held_back("cat > /dev/null", |number| {
        request(format!("{number:01000}"), "tools/call", tool("bill", json!({})))
    });
}

#[test]
fn the_host_s_end_is_noticed_behind_lines_that_the_server_does_not_read() {
    let folder = Folder::new();
    let mut proxy = start(&folder, "echo null; sleep 300");
    for length in [2_000_000, 1] {
        say(&mut proxy, notification("x", json!({"text": "x".repeat(length)})));
    }
    proxy.0.stdin = None;
    assert_eq!(exit_status(&mut proxy), 0);
}

#[test]
fn a_server_that_fails_after_the_end_of_the_input_is_still_blamed() {
    let folder = Folder::new();
    let mut proxy = start(&folder, "cat > /dev/null; exit 3");
    say(&mut proxy, request(1, "initialize", json!({})));
    proxy.0.stdin = None;
    assert_eq!(exit_status(&mut proxy), 3);
    assert!(all_of(proxy.0.stdout.take()).contains("exit status: 3"));
}

#[test]
fn a_host_that_does_not_read_can_still_write() {
    let folder = Folder::new();
    let mut proxy = start(&folder, "yes & read line; touch heard; wait");
    std::thread::sleep(Duration::from_millis(500));
    say(&mut proxy, request(1, "tools/call", hi()));
    eventually("the call", || folder.join("heard").exists());
}
