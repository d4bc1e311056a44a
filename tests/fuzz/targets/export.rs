//! Exports in every format, joined with a record.
#![no_main]

const RECORD: &str = r#"{"tool":"t","arguments":{"amount":2.5},"idempotency_key":"k","attempt":1,"outcome":"created","external_id":"inv-1"}"#;

const FLAGS: [&str; 4] = [
    "",
    "--compare amount=amount --scale amount=100",
    "--id-column id --key-column key --compare amount=amount --where status!=void",
    "--id-column id --time-column time",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let flags = FLAGS[bytes.len() % FLAGS.len()];
    let command_line = format!("reconcile @records --against @export --complete {flags}");
    let files = [("records", RECORD.as_bytes()), ("export", bytes)];
    let Some(report) = fuzz::report_of(&command_line, &files) else { return };
    let action = report.actions().next().unwrap();
    assert!((1..=action.at_most()).contains(&action.at_least()));
});
