//! Workers that redo all their orders after each restart, against a server that ignores keys.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tracing_subscriber::prelude::*;
use tracing_tool_audit::journal::{Entry, Reader};
use tracing_tool_audit::live::ResolutionFile;
use tracing_tool_audit::verdict::{Decision, Ledger, Rules, Verdict};
use tracing_tool_audit::{Attempts, Claim, Ending, ErrorKind, History, Journal, ToolCall};

use crate::support::*;

const ORDERS: usize = 40;
const PROCESSES: usize = 3;
const KILLS_PER_DIRECTORY: u64 = 10;

/// Takes one request at a time, in the order of their connections, so a look-up sees all before it.
fn serve(listener: &TcpListener, invoices: &Mutex<Vec<String>>, rng: &mut Rng) {
    for mut connection in listener.incoming().flatten() {
        let mut request = String::new();
        let _ = BufReader::new(&connection).read_line(&mut request);
        let mut invoices = invoices.lock().unwrap();
        let answer = match request.strip_suffix('\n').and_then(|request| request.split_once(' ')) {
            Some(("stop", _)) => return,
            Some(("find", order)) => invoices
                .iter()
                .position(|billed| billed == order)
                .map_or("none".into(), |at| format!("inv-{at}")),
            Some(("bill", _)) if rng.u8(..8) == 0 => "busy".into(),
            Some(("bill", order)) => {
                invoices.push(order.into());
                if rng.u8(..8) == 0 { String::new() } else { format!("inv-{}", invoices.len() - 1) }
            }
            _ => continue,
        };
        drop(invoices);
        std::thread::sleep(Duration::from_micros(rng.u64(..3000)));
        let _ = connection.write_all(answer.as_bytes());
    }
}

fn ask(server: SocketAddr, request: &str) -> io::Result<String> {
    let mut connection = TcpStream::connect(server)?;
    connection.write_all(format!("{request}\n").as_bytes())?;
    io::read_to_string(connection)
}

#[allow(clippy::ptr_arg)] // `run` lends the result as it is.
fn ending(answer: &String) -> Ending {
    match answer.as_str() {
        "busy" => Ending::http(429),
        "" => Ending::timeout(),
        id => Ending::acted().with_id(id),
    }
}

/// Says whether the order is known to be billed.
fn try_order(history: Option<&History>, server: SocketAddr, order: &str) -> bool {
    let attempts = Attempts::new("bill").idempotency_key(order).arguments(order);
    let bill = || ask(server, &format!("bill {order}"));
    let is_billed = |answer: io::Result<String>| answer.unwrap().starts_with("inv-");
    let Some(history) = history else {
        return is_billed(attempts.run_blocking(bill, ending, |_| Ending::unknown()));
    };
    match history.claim(&attempts).unwrap() {
        Claim::Go(span) => {
            is_billed(ToolCall::of(&span).run_blocking(bill, ending, |_| Ending::unknown()))
        }
        Claim::Done(_) => true,
        Claim::Busy(_) => false,
        Claim::InDoubt(earlier) => {
            let found = ask(server, &format!("find {order}")).unwrap();
            let decision =
                if found == "none" { Decision::Never } else { Decision::Happened(vec![found]) };
            let resolved = history.resolve(&earlier, decision, "worker", "asked the server");
            assert!(
                resolved.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Resolution),
                "{resolved:?}"
            );
            false
        }
        Claim::Conflict(earlier) => panic!("{earlier:?}"),
    }
}

fn work(dir: &Path, server: SocketAddr, seed: u64, has_claims: bool) {
    let journal = Journal::builder()
        .with_segment_bytes(4096)
        .with_strict_sync(seed.is_multiple_of(5))
        .open(dir)
        .unwrap();
    let history = has_claims.then(|| History::open(&journal).unwrap());
    tracing_subscriber::registry().with(tracing_tool_audit::layer().with_journal(journal)).init();
    let all_orders = |thread: u64| {
        let mut orders: Vec<_> = (0..ORDERS).map(|order| format!("order-{order}")).collect();
        // Half of the threads go in step, and so race for each order.
        if thread == 1 {
            Rng::with_seed(seed).shuffle(&mut orders);
        }
        eventually("every order", || {
            orders.retain(|order| !try_order(history.as_ref(), server, order));
            orders.is_empty()
        });
    };
    std::thread::scope(|scope| {
        (0..2).for_each(|thread| drop(scope.spawn(move || all_orders(thread))))
    });
}

/// Gives the order of each invoice, and how many workers were really killed.
fn night(dir: &Path, seed: u64, has_claims: bool) -> (Vec<String>, u64) {
    let (listener, invoices) = (TcpListener::bind("127.0.0.1:0").unwrap(), Mutex::new(Vec::new()));
    let (server, mut rng, mut kills) = (listener.local_addr().unwrap(), Rng::with_seed(seed), 0);
    struct Stop(SocketAddr);
    impl Drop for Stop {
        fn drop(&mut self) {
            let _ = ask(self.0, "stop now");
        }
    }
    std::thread::scope(|scope| {
        scope.spawn(|| serve(&listener, &invoices, &mut Rng::with_seed(seed)));
        let _stop = Stop(server);
        let start = |seed: u64| {
            let role = format!("{seed} {has_claims} {server} {}", dir.display());
            Running(child(&role).stdout(Stdio::null()).spawn().unwrap())
        };
        let mut workers: Vec<_> = (0..PROCESSES).map(|_| start(rng.u64(..))).collect();
        for _ in 0..KILLS_PER_DIRECTORY {
            // Soon after a bill, so that on a slow machine too the kills land among calls.
            let (billed, began) = (invoices.lock().unwrap().len(), Instant::now());
            while billed < ORDERS
                && invoices.lock().unwrap().len() == billed
                && began.elapsed() < Duration::from_secs(1)
            {
                std::thread::sleep(Duration::from_micros(200));
            }
            std::thread::sleep(Duration::from_micros(rng.u64(..3000)));
            let mut victim = workers.swap_remove(rng.usize(..PROCESSES));
            victim.0.kill().unwrap();
            let status = victim.0.wait().unwrap();
            assert!(status.signal() == Some(9) || status.success(), "{status}");
            kills += u64::from(!status.success());
            workers.push(start(rng.u64(..)));
        }
        workers.iter_mut().for_each(|worker| assert!(worker.0.wait().unwrap().success()));
    });
    (invoices.into_inner().unwrap(), kills)
}

fn work_if_child() -> bool {
    let Some(role) = role() else { return false };
    let [seed, has_claims, server, dir] = role.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        panic!("{role}")
    };
    work(dir.as_ref(), server.parse().unwrap(), seed.parse().unwrap(), has_claims.parse().unwrap());
    true
}

fn survive(wanted_kills: u64) {
    if work_if_child() {
        return;
    }
    let (mut kills, mut interrupted, mut seed) = (0, 0, 0);
    while kills < wanted_kills {
        let dir = tempfile::tempdir().unwrap();
        let (mut invoices, killed) = night(dir.path(), seed, true);
        let mut orders: Vec<_> = (0..ORDERS).map(|order| format!("order-{order}")).collect();
        invoices.sort();
        orders.sort();
        assert_eq!(invoices, orders, "seed {seed}");

        let mut ledger = Ledger::new(Rules::new());
        for entry in Reader::open(&dir).unwrap() {
            let Ok(Entry::Closed(record) | Entry::Interrupted(record)) = entry else {
                panic!("{entry:?}")
            };
            interrupted += u64::from(record.outcome() == Some("interrupted"));
            ledger.add(&record);
        }
        ResolutionFile::in_journal(&dir).read_into(&mut ledger).unwrap();
        ledger.judge().actions().for_each(|action| {
            assert!(
                action.verdict() == Verdict::Once && !action.needs_attention(),
                "seed {seed}: {action:#?}"
            )
        });
        (kills, seed) = (kills + killed, seed + 1);
    }
    println!("{kills} kills, {interrupted} interrupted calls, {} orders", seed * ORDERS as u64);
    assert!(interrupted > 0, "no kill landed in a call");
}

#[test]
fn every_order_is_billed_once_over_100_kills() {
    survive(100);
}

#[test]
#[ignore = "takes minutes; docs/claims.md has the command"]
fn ten_thousand_kills() {
    survive(10_000);
}

#[test]
fn with_claims_turned_off_the_same_workers_bill_twice() {
    if !work_if_child() {
        let dir = tempfile::tempdir().unwrap();
        assert!(night(dir.path(), 0, false).0.len() > ORDERS);
    }
}
