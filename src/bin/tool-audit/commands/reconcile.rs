use anyhow::{Context, Result, anyhow, ensure};
use tracing_tool_audit::verdict::{Action, Export, ReconcileError};

use super::{Status, conclude, judge};
use crate::args::{ExportArgs, Question};
use crate::export::{self, Wanted};
use crate::findings::Answer;
use crate::render::{self, View};

pub(super) fn run(args: &ExportArgs, question: &Question) -> Result<Status> {
    for (field, _) in &args.scale {
        ensure!(
            args.compare.iter().any(|(compared, _)| compared == field),
            "--scale names {field:?}, and no --compare does"
        );
    }
    let (mut report, reading) = judge(question, !args.compare.is_empty())?;
    let wanted = Wanted {
        ids: report
            .actions()
            .flat_map(Action::recorded_calls)
            .filter_map(|call| call.external_id())
            .collect(),
        keys: report.actions().filter_map(Action::idempotency_key).collect(),
        id_column: args.id_column.as_deref(),
        key_column: args.key_column.as_deref(),
        value_columns: args.compare.iter().map(|(_, column)| column.as_str()).collect(),
        decimal: args.decimal,
        sheet: args.sheet.as_deref(),
    };
    let path = args.against.display();
    let exported = export::read(&args.against, &wanted).with_context(|| path.to_string())?;
    ensure!(
        !(args.complete && exported.has_more),
        "{path} says that more follows (\"has_more\": true), so it is not --complete; add the other pages to it"
    );
    exported.notes.iter().for_each(|note| render::note(&format!("{path}: {note}")));

    let selection = &question.selection;
    let mut export = Export::new(exported.rows).with_complete(args.complete);
    export = selection.tool.iter().fold(export, |export, tools| export.with_tool(tools));
    export = selection.since.into_iter().fold(export, Export::with_since);
    export = selection.until.into_iter().fold(export, Export::with_until);
    for (field, _) in &args.compare {
        let scale =
            args.scale.iter().find(|(scaled, _)| scaled == field).map_or(0, |(_, scale)| *scale);
        export = export.with_comparison(field, scale);
    }
    let joined = report.reconcile(&export).map_err(|error| match error {
        ReconcileError::SeveralTools(tools) => {
            anyhow!(
                "an export speaks for one system, and several tools act: {}; choose with --tool",
                render::list(tools, 30)
            )
        }
        ReconcileError::CompleteUntilWhen => anyhow!("--complete needs --until: {error}"),
        _ => anyhow!("--compare: {error}"),
    })?;
    if args.complete && joined.unplaced() > 0 {
        let unplaced = joined.unplaced();
        render::note(&format!(
            "absence proves nothing here: {unplaced} rows have no record and no key like ours (see --key-column), so they could be any action's"
        ));
    }
    if joined.uncompared() > 0 {
        render::note(&format!(
            "{} values were not compared: their records lack them, or have them redacted or cut",
            joined.uncompared()
        ));
    }
    conclude(question, Answer::new(report, reading, Some(joined), selection), View::Findings)
}
