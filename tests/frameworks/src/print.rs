use tracing_tool_audit::Record;
use tracing_tool_audit::verdict::Report;

pub fn print_records(heading: &str, records: &[Record]) {
    println!("\n{heading}");
    records.iter().for_each(|record| println!("{record}"));
}

pub fn print_verdicts(heading: &str, report: &Report) {
    println!("\n{heading}");
    for action in report.actions() {
        println!(
            "  {:<24} {:<10} calls: {}  {:<14} {}",
            action.tool().unwrap_or("(no name)"),
            action.idempotency_key().unwrap_or("(no key)"),
            action.calls(),
            action.verdict(),
            action.external_ids().join(", "),
        );
    }
}
