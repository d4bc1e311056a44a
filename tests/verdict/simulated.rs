use std::collections::HashSet;

use fastrand::Rng;
use tracing_tool_audit::verdict::{Rules, judge};

use crate::simulation::{GUARDS, Guard, play};

#[test]
fn the_true_count_is_always_within_the_bounds() {
    let mut verdicts = HashSet::new();
    for seed in 0..40_000 {
        let (guard, keyed) = (GUARDS[seed as usize % 4], seed % 3 > 0);
        let (records, truth) = play(&mut Rng::with_seed(seed), seed, guard, keyed);
        let honours_keys = matches!(guard, Guard::Works | Guard::ReplaysSilently);
        let trusting = Rules::new().with_trusted_key("*", Rules::KEY_LIFETIME);
        for rules in [Rules::new()].into_iter().chain(honours_keys.then_some(trusting)) {
            let report = judge(&records, rules);
            let [action] = report.actions().collect::<Vec<_>>()[..] else {
                panic!("seed {seed}: {report:?}")
            };
            let bounds = action.at_least()..=action.at_most();
            assert!(
                bounds.contains(&truth),
                "seed {seed}, {guard:?}: {truth} is outside {action:#?}"
            );
            verdicts.insert(action.verdict());
        }
    }
    assert_eq!(verdicts.len(), 5, "the simulation should reach every verdict");
}

#[test]
fn neither_order_nor_copies_change_a_report() {
    for seed in 0..50 {
        let rng = &mut Rng::with_seed(seed);
        let mut records: Vec<_> = (0..100)
            .flat_map(|name| play(rng, name, GUARDS[name as usize % 4], name % 3 > 0).0)
            .collect();
        let before = judge(&records, Rules::new());
        records.extend_from_within(..rng.usize(..records.len()));
        rng.shuffle(&mut records);
        let after = judge(&records, Rules::new());
        assert_eq!(format!("{before:?}"), format!("{after:?}"), "seed {seed}");
        assert_eq!(before.gaps(), after.gaps(), "seed {seed}");
    }
}
