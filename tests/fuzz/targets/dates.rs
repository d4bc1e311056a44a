//! The times in an export, as its time column and as a compared value. Each line is a row's time.
#![no_main]

const RECORD: &str = r#"{"tool":"t","arguments":{"due":"2026-03-04"},"attempt":1,"outcome":"created","external_id":"inv-0","started_at":"2026-03-04T10:00:00Z"}"#;

const FLAGS: [&str; 3] = ["", "--date-order day-first", "--time-zone America/New_York"];

libfuzzer_sys::fuzz_target!(|times: &str| {
    let row =
        |(number, time): (usize, &str)| format!("inv-{number},\"{}\"\n", time.replace('"', "\"\""));
    let export = format!("id,time\n{}", times.lines().enumerate().map(row).collect::<String>());
    let command_line = format!(
        "reconcile @records --against @export --id-column id --time-column time --compare due=time \
         --since 2026-03-01T00:00:00Z --until 2026-04-01T00:00:00Z --complete {}",
        FLAGS[times.len() % FLAGS.len()]
    );
    let files = [("records", RECORD.as_bytes()), ("export", export.as_bytes())];
    let Some(report) = fuzz::report_of(&command_line, &files) else { return };
    // No time, however odd, undoes what the record says was done.
    assert_eq!(report.actions().next().unwrap().at_least(), 1);
});
