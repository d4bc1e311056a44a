//! The fuzzer's ways into the command's readers.

use anyhow::{Context, Error, Result, bail};
use clap::Parser;
use jiff::tz::TimeZone;

use super::args::{Cli, Command, DateOrder, ExportArgs};
use super::export::dates::Dates;
use super::input::{Settings, items_in};
pub use super::proxy::play as play_proxy;
use super::subcommands::reconcile;
use crate::Record;
use crate::verdict::{Export, ExportRow, Ledger, Report, Resolution, Rules, Scale};

/// The report that `tool-audit` would render for these words, which begin with `reconcile`.
pub fn reconcile(words: impl Iterator<Item = String>) -> Result<Report> {
    match Cli::parse_from(std::iter::once("tool-audit".to_owned()).chain(words)).command {
        Command::Reconcile { export, question, .. } => {
            Ok(reconcile::judge(&export, &question)?.report)
        }
        _ => bail!("expected `reconcile`"),
    }
}

/// The report of a log and its tool spans, with the records whole.
pub fn judge_log(log: &[u8], span_fields: &[&str]) -> Result<Report> {
    let span_fields = span_fields.iter().map(|field| field.parse().map_err(Error::msg));
    let span_fields = span_fields.collect::<Result<_>>()?;
    let settings = Settings { spans: true, span_fields, ..Settings::default() };
    let mut ledger = Ledger::keeping_records(settings.rules());
    items_in(log, &settings)?.iter().for_each(|item| item.add_to(&mut ledger));
    Ok(ledger.judge())
}

/// A row for each line, with that line as its time and as its value, and the id `inv-0` and so on.
pub fn dated_rows(lines: &str, is_day_first: bool, zone: Option<&str>) -> Result<Vec<ExportRow>> {
    let time_zone = zone.map(TimeZone::get).transpose()?;
    let date_order = is_day_first.then_some(DateOrder::DayFirst);
    let flags = ExportArgs { time_zone, date_order, ..ExportArgs::default() };
    let dates = Dates::of_column(lines.lines(), &flags)?;
    let row = |(number, text)| {
        let moment = dates.read(text)?.context("it is no date")?;
        let row = ExportRow::new(format!("inv-{number}"));
        Ok(row.with_time(moment.between()?).with_value(moment.iso()?))
    };
    lines.lines().enumerate().map(row).collect()
}

/// The report of one record, after an export whose values are compared with its `field`.
pub fn compare(record: &Record, field: &str, export: Export) -> Result<Report> {
    let mut ledger = Ledger::keeping_values(Rules::new(), [field]);
    ledger.add(record);
    let mut report = ledger.judge();
    report.add_export(&export.with_comparison(field, Scale::default()))?;
    Ok(report)
}

/// The resolution in a line.
pub fn resolution(line: &str) -> Option<Resolution> {
    Resolution::parse(line).ok()
}
