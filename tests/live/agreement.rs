//! After any order of arrival, claims and alarms say what a report does.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use fastrand::Rng;
use tracing_tool_audit::live::Watch;
use tracing_tool_audit::verdict::{Concern, Ledger, Rules, Subject, Warning, judge};
use tracing_tool_audit::{Attempts, History, Journal, Record, Seen};

use crate::simulation::{GUARDS, play};

/// With copies, some records lost, and some actions made to look alike.
fn shuffled_records(rng: &mut Rng) -> Vec<Record> {
    let mut records = Vec::new();
    for name in 0..30 {
        let arguments = (rng.u8(..3) == 0).then(|| rng.u8(..2).into());
        let run = if rng.u8(..4) == 0 { "shared".into() } else { format!("run-{name}") };
        let played = play(rng, name, GUARDS[name as usize % 4], name % 3 > 0);
        let vary = |record: Record| {
            arguments
                .iter()
                .fold(record.into_builder().run_id(&run), |record, same| record.arguments(same))
                .build()
        };
        records.extend(played.recovered().map(vary).filter(|_| rng.u8(..20) > 0));
    }
    records.extend_from_within(..records.len() / 10);
    rng.shuffle(&mut records);
    records
}

fn name(subject: Subject<'_>) -> Vec<String> {
    match subject {
        Subject::Action(action) => action.recorded_calls().map(|call| call.name()).collect(),
        Subject::Gap(gap) => {
            gap.sequences().map(|number| format!("{}-{number}", gap.writer())).collect()
        }
        other => panic!("{other:?}"),
    }
}

/// The names by which it may have been raised before: an action's calls can come and go as wrappers.
fn aliases(subject: Subject<'_>) -> Vec<String> {
    let mut names = name(subject);
    if let Subject::Action(action) = subject
        && action.warnings().all(|warning| warning != Warning::Unidentified)
    {
        let first = action.recorded_calls().find_map(|call| call.record()).unwrap();
        let shared = first
            .idempotency_key()
            .map_or([first.run_id(), first.arguments()], |key| [Some(key), None]);
        names.push(format!("{:?} {shared:?}", action.tool()));
    }
    names
}

#[test]
fn whenever_it_is_asked_a_watch_has_raised_each_finding_of_a_report_and_nothing_else() {
    let mut concerns = BTreeMap::new();
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let records = shuffled_records(rng);
        let mut watch = Watch::new(Rules::new()).with_wait(Duration::ZERO);
        // By the name of each call or missing id, the worst that has been raised about it.
        let mut raised = BTreeMap::<String, Concern>::new();
        for (count, record) in (1..).zip(&records) {
            watch.add(record.clone());
            if rng.u8(..6) > 0 && count < records.len() {
                continue;
            }
            let mut ledger = Ledger::keeping_records(Rules::new());
            records[..count].iter().for_each(|record| ledger.add(record));
            let report = ledger.judge();
            let findings: BTreeMap<_, _> = report
                .findings()
                .iter()
                .map(|finding| (name(finding.subject), finding.concern))
                .collect();
            for alarm in watch.poll().into_iter().map(Result::unwrap) {
                assert_eq!(
                    findings.get(&name(alarm.subject())),
                    Some(&alarm.concern()),
                    "seed {seed}: {alarm:#?}"
                );
                *concerns.entry(alarm.concern()).or_insert(0) += 1;
                aliases(alarm.subject()).into_iter().for_each(|name| {
                    _ = raised
                        .entry(name)
                        .and_modify(|worst| *worst = alarm.concern().min(*worst))
                        .or_insert(alarm.concern())
                });
            }
            for finding in report.findings() {
                let (names, concern) = (aliases(finding.subject), finding.concern);
                let worst = names.iter().filter_map(|name| raised.get(name)).min();
                assert!(
                    worst.is_some_and(|worst| *worst <= concern),
                    "seed {seed}: {concern} {names:?}"
                );
            }
        }
    }
    assert!(concerns.len() >= 6, "{concerns:?}");
}

#[test]
fn a_history_has_the_bounds_of_a_report_on_its_journal() {
    for seed in 0..20 {
        let (rng, dir) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let records = shuffled_records(rng);
        let (early, late) = records.split_at(rng.usize(..records.len()));
        let mut append = |records: &[Record]| {
            for record in records {
                let segment = dir.path().join(format!("{:016x}-000001.jsonl", rng.u8(..4)));
                writeln!(
                    std::fs::File::options().create(true).append(true).open(segment).unwrap(),
                    "{record}"
                )
                .unwrap();
            }
        };
        append(early);
        let history = History::open(&Journal::open(&dir).unwrap()).unwrap();
        append(late);
        // Only a change to the directory tells of lines in a finished writer's segment at once.
        std::fs::write(dir.path().join("touched"), "").unwrap();

        for action in judge(&records, Rules::new())
            .actions()
            .filter(|action| action.idempotency_key().is_some())
        {
            let attempts = Attempts::new(action.tool().unwrap())
                .idempotency_key(action.idempotency_key().unwrap());
            let earlier =
                match (history.look_up(&attempts).unwrap(), action.at_least(), action.at_most()) {
                    (Seen::DidNothing(earlier), 0, 0)
                    | (Seen::InDoubt(earlier), 0, 1..)
                    | (Seen::Done(earlier), 1.., _) => earlier,
                    (seen, ..) => panic!("seed {seed}: {seen:#?} for {action:#?}"),
                };
            let own = earlier.action();
            assert_eq!(
                (own.at_least(), own.at_most()),
                (action.at_least(), action.at_most()),
                "seed {seed}: {action:#?}"
            );
        }
    }
}
