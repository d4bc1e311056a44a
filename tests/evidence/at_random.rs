//! Every kind of change, at a random place in a random journal.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use tracing_tool_audit::journal::seal::{Fault, PrivateKey, Seal, Sealer, Seals, verify};

type Files = BTreeMap<String, Vec<u8>>;

const SEALS: &str = "journal.seals";
const STATE: &str = "sealer.state";
const SEALED: [&str; 4] = [
    "00000000000000a1-000001.jsonl",
    "00000000000000a1-000002.jsonl",
    "00000000000000b2-000001.jsonl",
    "resolutions",
];

fn read(dir: &Path) -> Files {
    let entries = fs::read_dir(dir).unwrap().map(Result::unwrap);
    entries
        .map(|at| (at.file_name().into_string().unwrap(), fs::read(at.path()).unwrap()))
        .collect()
}

fn restore(dir: &Path, files: &Files) {
    read(dir).keys().for_each(|name| fs::remove_file(dir.join(name)).unwrap());
    files.iter().for_each(|(name, bytes)| fs::write(dir.join(name), bytes).unwrap());
}

fn seal(dir: &Path, key: &str) -> Seal {
    Sealer::open(dir, key.parse().unwrap()).unwrap().seal().unwrap().seal
}

fn as_anchor(seal: &Seal) -> [Seals; 1] {
    [Seals::parse(seal.to_string().as_bytes()).unwrap()]
}

/// Gives the files as they were after each seal, and the seals.
fn grow(dir: &Path, key: &str, rng: &mut Rng) -> (Vec<Files>, Vec<Seal>) {
    let rounds = (0..6).map(|round| {
        for (file, name) in SEALED.iter().enumerate() {
            let mut bytes = fs::read(dir.join(name)).unwrap_or_default();
            for line in 0..if round == 0 { 2 } else { rng.usize(..4) } {
                // Some lines are longer than a block that is read at once.
                let length = if rng.u8(..150) == 0 { 70_000 } else { rng.usize(..200) };
                bytes.extend(format!("{file} {round} {line} {}\n", "x".repeat(length)).bytes());
            }
            fs::write(dir.join(name), bytes).unwrap();
        }
        let seal = seal(dir, key);
        (read(dir), seal)
    });
    rounds.unzip()
}

/// Changes, cuts, drops, repeats or reorders. Gives the number of the first part that differs.
fn spoil(parts: &mut Vec<Vec<u8>>, rng: &mut Rng) -> usize {
    let at = rng.usize(..parts.len() - 1);
    let byte = rng.usize(..parts[at].len() - 1);
    match rng.u8(..6) {
        // Not to white space or a newline, which a seal may gain and lose in a log.
        0 => parts[at][byte] = if parts[at][byte] == b'!' { b'?' } else { b'!' },
        1 => parts[at].insert(byte.max(1), b'!'),
        2 => drop(parts.remove(at)),
        3 => parts.insert(at + 1, parts[at].clone()),
        4 => {
            let later = rng.usize(at + 1..parts.len());
            parts.swap(at, later);
        }
        _ => {
            parts.truncate(at + 1);
            parts[at].truncate(byte);
        }
    }
    let is_repeated = parts.get(at + 1).is_some_and(|next| *next == parts[at]);
    at + 1 + usize::from(is_repeated)
}

/// Gives the file, and its line, that has to be named.
fn tamper(
    history: &[Files],
    seals: &[Seal],
    rng: &mut Rng,
) -> (Files, Option<(&'static str, u64)>) {
    let mut files = history[history.len() - 1].clone();
    let (name, earlier) = (SEALED[rng.usize(..4)], &history[rng.usize(..history.len() - 1)]);
    let place = match rng.u8(..10) {
        0..4 => {
            let lines = files[name].split_inclusive(|&byte| byte == b'\n');
            let mut lines = lines.map(<[u8]>::to_vec).collect();
            let line = spoil(&mut lines, rng);
            files.insert(name.into(), lines.concat());
            Some((name, line as u64))
        }
        4 => files.remove(name).map(|_| (name, 1)),
        5 => {
            let other = files.insert(SEALED[0].into(), files[SEALED[1]].clone()).unwrap();
            files.insert(SEALED[1].into(), other).map(|_| (SEALED[0], 1))
        }
        6..9 => {
            let mut notes = seals.iter().map(|seal| seal.to_string().into_bytes()).collect();
            spoil(&mut notes, rng);
            files.insert(SEALS.into(), notes.concat());
            None
        }
        _ => {
            files = earlier.clone();
            None
        }
    };
    if rng.bool() {
        files.remove(STATE);
    }
    (files, place)
}

#[test]
fn every_one_of_a_thousand_changes_is_caught_before_and_after_sealing_again() {
    for journal in 0..20 {
        let (keys, dir) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (key_file, dir) = (keys.path().join("key"), dir.path());
        let public = [PrivateKey::create(&key_file).unwrap().public().clone()];
        let key = fs::read_to_string(key_file).unwrap();
        let (history, seals) = grow(dir, &key, &mut Rng::with_seed(journal));
        let day = Some(Duration::from_hours(24));
        let anchor = as_anchor(&seals[seals.len() - 1]);
        let check = || verify(dir, &public, &anchor, day).unwrap();
        let found = check();
        assert!(found.faults.is_empty() && found.doubts.is_empty(), "{found:?}");

        for seed in journal * 50..(journal + 1) * 50 {
            let (files, place) = tamper(&history, &seals, &mut Rng::with_seed(seed));
            restore(dir, &files);
            let names_it = |fault: &Fault| match (fault, place) {
                (Fault::Lines { file, lines, .. }, Some((name, line))) => {
                    file == name && lines.contains(&line)
                }
                _ => place.is_none(),
            };
            assert!(check().faults.iter().any(names_it), "seed {seed}: {place:?} {:?}", check());
            seal(dir, &key);
            assert!(check().faults.iter().any(names_it), "seed {seed}, again: {:?}", check());
        }
    }
}

#[test]
fn a_sealer_that_stops_at_any_byte_leaves_nothing_that_looks_changed() {
    let (keys, dir) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (key_file, dir) = (keys.path().join("key"), dir.path());
    let public = [PrivateKey::create(&key_file).unwrap().public().clone()];
    let key = fs::read_to_string(key_file).unwrap();
    fs::write(dir.join(SEALED[0]), "first\n").unwrap();
    let anchor = as_anchor(&seal(dir, &key));
    fs::write(dir.join(SEALED[0]), "first\nsecond\n").unwrap();
    let before = read(dir);
    let note = seal(dir, &key).to_string();
    for written in 0..=note.len() {
        let mut files = before.clone();
        files.get_mut(SEALS).unwrap().extend(&note.as_bytes()[..written]);
        restore(dir, &files);
        let intact_lines = || {
            let found = verify(dir, &public, &anchor, None).unwrap();
            assert!(found.faults.is_empty() && found.doubts.is_empty(), "{written}: {found:?}");
            found.intact_lines
        };
        intact_lines();
        seal(dir, &key);
        assert_eq!(intact_lines(), 2);
    }
}
