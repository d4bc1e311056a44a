//! The layer beside filters. tracing caches interest for the whole process, so each set-up gets one.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tracing::field::Empty;
use tracing::{Level, Subscriber, debug, debug_span, error, info, info_span, trace, warn};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer, fmt, registry, reload};
use tracing_tool_audit::{layer, run_span, tool_call};

use crate::support::*;

fn log<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    fmt::layer().without_time().with_ansi(false).with_span_events(FmtSpan::NEW)
}

fn service() {
    let _run = info_span!("run", run_id = "run-1").entered();
    let _step = run_span!("step", node = "send").entered();
    // sqlx asks this before each query, and a refusal leaves a stale bit in per-layer filters.
    let _ = log::log_enabled!(log::Level::Trace);
    info_span!("tool_call", tool = "plain", outcome = Empty).in_scope(|| warn!("in a plain call"));
    let _ = log::log_enabled!(log::Level::Trace);
    tool_call!(tool = "macro").in_scope(|| {
        debug_span!("detail").in_scope(|| trace!("trace"));
        debug!(error = "debug");
        info!("info");
        log::info!("from log");
        log::trace!("from log");
        error!(error = "error");
    });
}

/// Installs a set-up with or without the layer, in one order or the other, and runs the service.
fn run(set_up: &str, audit: &str, directive: &str) {
    let filter = || EnvFilter::new(directive);
    macro_rules! beside {
        ($($sibling:expr),+) => {{
            let audit_layer = || layer().with_writer(std::io::stderr);
            match audit {
                "none" => registry()$(.with($sibling))+.init(),
                "first" => registry().with(audit_layer())$(.with($sibling))+.init(),
                _ => registry()$(.with($sibling))+.with(audit_layer()).init(),
            }
        }};
    }
    match set_up {
        "global before" => beside!(filter(), log()),
        "global after" => beside!(log(), filter()),
        "per layer" => beside!(log().with_filter(filter())),
        "boxed" => beside!(vec![log().with_filter(filter()).boxed()]),
        "mixed" => beside!(log().with_filter(filter()), log(), LevelFilter::DEBUG),
        "two per layer" => {
            beside!(log().with_filter(filter()), log().with_filter(LevelFilter::ERROR))
        }
        reloaded => {
            let reload: Box<dyn FnOnce()>;
            macro_rules! reloadable {
                () => {{
                    let (reloadable, handle) = reload::Layer::new(EnvFilter::new("debug"));
                    let filter = filter();
                    reload = Box::new(move || handle.reload(filter).unwrap());
                    reloadable
                }};
            }
            match reloaded {
                "reloaded global" => beside!(reloadable!(), log()),
                _ => beside!(log().with_filter(reloadable!())),
            }
            service();
            reload();
        }
    }
    service();
}

#[test]
fn siblings_print_what_they_printed_without_us_and_calls_are_recorded_all_the_same() {
    if let Some(role) = role() {
        let [set_up, audit, directive] = role.split('/').collect::<Vec<_>>()[..] else { panic!() };
        run(set_up, audit, directive);
        std::process::exit(0);
    }
    let global = ["global before", "global after", "reloaded global"];
    let per_layer = ["per layer", "boxed", "mixed", "two per layer", "reloaded per layer"];
    for set_up in global.into_iter().chain(per_layer) {
        for directive in ["off", "warn", "info", "trace"] {
            let output = |audit| succeed(&mut child(&format!("{set_up}/{audit}/{directive}")));
            let (alone, _) = output("none");
            for audit in ["first", "last"] {
                let case = format!("{set_up}, {audit}, {directive}");
                let (log, stderr) = output(audit);
                assert_eq!(log, alone, "{case}");

                let hidden = global.contains(&set_up) && ["off", "warn"].contains(&directive);
                assert_eq!(
                    stderr.matches("are not recorded").count(),
                    usize::from(hidden),
                    "{case}: {stderr}"
                );
                let runs = if set_up.starts_with("reloaded") { 2 } else { 1 };
                let count = |text: &str| stderr.matches(text).count();
                assert_eq!(count(r#""node":"send","tool":"macro""#), runs, "{case}: {stderr}");
                let plain = count(r#""run_id":"run-1","node":"send","tool":"plain""#);
                assert_eq!(plain, runs - usize::from(hidden), "{case}: {stderr}");
            }
        }
    }
}

#[test]
fn the_macros_do_not_leak_to_a_filtered_sibling() {
    isolated(|| {
        let (printed, audit) = (Buffer::default(), Buffer::default());
        let log = fmt::layer().with_writer(printed.writer()).with_filter(LevelFilter::WARN);
        registry().with(log).with(layer().with_writer(audit.writer())).init();
        service();
        assert!(printed.text().contains("in a plain call"));
        assert!(
            !printed.text().contains("tool_call") && !printed.text().contains("step"),
            "{}",
            printed.text()
        );
        assert_eq!(audit.json().len(), 2);
    });
}

#[test]
fn a_callsite_that_we_have_no_use_for_stays_off() {
    static EVALUATED: AtomicBool = AtomicBool::new(false);
    if let Some(role) = role() {
        let log = || log().with_filter(LevelFilter::INFO);
        match role.as_str() {
            "alone" => registry().with(layer()).init(),
            "first" => {
                registry().with(layer()).with(fmt::layer().with_filter(LevelFilter::INFO)).init()
            }
            _ => registry().with(log()).with(layer()).init(),
        }
        trace!(costly = EVALUATED.swap(true, SeqCst));
        debug!(error = EVALUATED.swap(true, SeqCst), "a library's chatter");
        assert!(debug_span!("detail").is_disabled() && !tracing::enabled!(Level::DEBUG));
        return assert!(!EVALUATED.load(SeqCst));
    }
    ["alone", "first", "last"].into_iter().for_each(|order| drop(succeed(&mut child(order))));
}

#[test]
fn the_fmt_subscriber_takes_the_layer_although_it_takes_no_filters() {
    isolated(|| {
        let audit = Buffer::default();
        fmt().with_writer(std::io::sink).finish().with(layer().with_writer(audit.writer())).init();
        service();
        assert_eq!(audit.json().len(), 2);
    });
}

#[test]
fn a_handler_that_logs_hears_of_a_global_filter_without_a_deadlock() {
    isolated(|| {
        let errors = Errors::default();
        let keep = errors.handler();
        let layer = layer().with_error_handler(move |error| {
            warn!(%error);
            keep(error);
        });
        let handle = layer.handle();
        let _other = tracing::Dispatch::new(registry());
        registry().with(LevelFilter::WARN).with(layer).init();
        handle.flush().unwrap();
        assert_eq!(errors.containing("hides INFO spans"), 1);
    });
}

#[test]
fn a_global_filter_that_singles_out_a_tool_span_s_target_is_reported() {
    isolated(|| {
        let errors = Errors::default();
        let layer = layer().with_writer(std::io::sink).with_error_handler(errors.handler());
        let handle = layer.handle();
        registry().with(EnvFilter::new("info,layer=warn")).with(layer).init();
        tool_call!();
        handle.flush().unwrap();
        assert_eq!(errors.all(), [""; 0]);
        service();
        handle.flush().unwrap();
        assert!(only(errors.all()).contains("hides the span `tool_call` of layer::filters"));
    });
}

#[test]
fn a_layer_that_tools_cannot_reach_says_so() {
    isolated(|| {
        let errors = Errors::default();
        let layer = layer().with_error_handler(errors.handler());
        let handle = layer.handle();
        registry().with(reload::Layer::new(layer).0).init();
        handle.flush().unwrap();
        assert_eq!(errors.containing("reload::Layer"), 1);
    });
}
