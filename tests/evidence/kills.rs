//! Writers and the sealer, killed at random moments, among rotation, recovery and retention.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use tracing_tool_audit::journal::Reader;
use tracing_tool_audit::{Journal, layer, tool_call};

use crate::sealed::*;
use crate::support::*;

const KILLS: u64 = 250;
const FLAGS: &str = "--anchor anchors --retention 2s";

fn open(dir: &std::path::Path) -> Journal {
    Journal::builder()
        .with_segment_bytes(4000)
        .with_max_age(Duration::from_secs(2))
        .open(dir)
        .unwrap()
}

fn work(dir: &str) {
    with_layer(layer().with_journal(open(dir.as_ref())), || {
        // The bound only ends a process whose parent is gone.
        for _ in 0..50_000 {
            let span = tool_call!(tool = "append", arguments = "x".repeat(fastrand::usize(..900)));
            std::thread::sleep(Duration::from_micros(fastrand::u64(..2000)));
            span.record("outcome", "created");
        }
    });
}

#[test]
fn no_kill_of_a_writer_or_of_the_sealer_looks_like_tampering() {
    if let Some(dir) = role() {
        return work(&dir);
    }
    let journal = Sealed::empty();
    journal.seal();
    let start = |place: usize| {
        let mut command = child(journal.path("journal").to_str().unwrap());
        command.stdout(Stdio::null());
        if place == 0 {
            let log = |name| File::options().create(true).append(true).open(journal.path(name));
            command = journal.0.command("seal journal --key key --every 5ms");
            command.stdout(log("anchors").unwrap()).stderr(log("said").unwrap());
        }
        Running(command.spawn().unwrap())
    };
    let (mut rng, mut running) = (Rng::with_seed(1), Vec::from_iter((0..4).map(start)));
    for kill in 0..KILLS {
        std::thread::sleep(Duration::from_micros(rng.u64(..25_000)));
        if kill % 25 == 0 {
            // On a slow machine, too, the sealer must get to work.
            let length = || journal.path("anchors").metadata().unwrap().len();
            let before = length();
            eventually("a seal", || length() > before);
            journal.expect(FLAGS, 0, "intact");
        }
        let place = rng.usize(..running.len());
        assert_eq!(running[place].0.try_wait().unwrap(), None, "{}", journal.0.read("said"));
        drop(running.remove(place));
        running.insert(place, start(place));
    }
    eventually("a sealed segment to expire", || journal.0.read(SEALS).contains("\ngone "));
    drop(running);
    journal.expect(FLAGS, 0, "intact");
    drop(open(&journal.path("journal")));
    assert_eq!(journal.seal().status, 0);
    let lines = Reader::open(journal.path("journal")).unwrap().count();
    let said = journal.expect(FLAGS, 0, &format!("intact: {lines} line"));
    assert!(
        said.contains(" 0 lines not sealed") && !said.contains(" 0 segments deleted"),
        "{said}"
    );
    assert!(journal.0.read("said").lines().all(|line| !line.contains("shorter")));
    println!("{said}");
}

#[test]
fn recovery_does_not_use_the_name_of_a_segment_that_retention_took() {
    let journal = Sealed::empty();
    let dir = journal.path("journal");
    let writer = Journal::builder().with_segment_bytes(1).open(&dir).unwrap();
    let named = |ending: &str| {
        let paths = fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path());
        Vec::from_iter(paths.filter(|path| path.to_str().unwrap().ends_with(ending)))
    };
    let (in_flight, entries) = with_layer(layer().with_journal(writer), || {
        let _open = tool_call!(tool = "slow");
        let path = only(named(".inflight"));
        let entries = fs::read(&path).unwrap();
        (0..3).for_each(|_| drop(tool_call!(tool = "quick")));
        (path, entries)
    });
    journal.seal();
    // As if the slow call had outlived the others' segments, and its process had then died.
    named(".jsonl").iter().for_each(|path| fs::remove_file(path).unwrap());
    fs::write(in_flight, entries).unwrap();
    drop(Journal::open(&dir).unwrap());
    journal.seal();
    journal.expect("--retention 0s", 0, "intact: 1 line");
}
