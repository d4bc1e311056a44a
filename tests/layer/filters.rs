//! The layer beside filters. tracing caches interest for the whole process, so each set-up gets one.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use tracing::field::Empty;
use tracing::{Level, Subscriber, debug, debug_span, error, info, info_span, trace, warn};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer, fmt, registry, reload};
use tracing_tool_audit::{Mapping, keep_tool_calls, layer, run_span, tool_call};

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
        assert!(errors.containing("keep_tool_calls") == 1 && handle.counters().may_be_hidden);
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

#[test]
fn a_set_up_in_which_tracing_subscriber_hides_calls_is_named_with_one_that_works() {
    if let Some(role) = role() {
        let audit = layer().with_writer(std::io::stderr);
        let quiet = || LevelFilter::WARN;
        macro_rules! none {
            () => {
                Vec::<Box<dyn Layer<_> + Send + Sync>>::new()
            };
        }
        macro_rules! reloaded {
            ($inner:expr) => {
                reload::Layer::new($inner).0
            };
        }
        match role.as_str() {
            "reload" => registry().with(reloaded!(log().with_filter(quiet()))).with(audit).init(),
            "reload after" => {
                registry().with(audit).with(reloaded!(log().with_filter(quiet()))).init()
            }
            "and_then" => registry().with(audit.and_then(log().with_filter(quiet()))).init(),
            "empty" => registry().with(none!()).with(audit).init(),
            "empty after" => registry().with(audit).with(none!()).init(),
            "reload cured" => {
                registry().with(log().with_filter(reloaded!(quiet()))).with(audit).init()
            }
            "and_then cured" => registry().with(audit).with(log().with_filter(quiet())).init(),
            _ => registry().with(Some(none!()).filter(|all| !all.is_empty())).with(audit).init(),
        }
        // No `tool_call!`, which would get through and wake the layer.
        info_span!("tool_call", tool = "plain", outcome = "ok");
        warn!("the service's first warning");
        std::process::exit(0);
    }
    for set_up in ["reload", "reload after", "and_then", "empty", "empty after"] {
        let notice = only(succeed(&mut child(set_up)).1.lines().map(str::to_owned).collect());
        for words in ["are not recorded", "reload::Layer", "and_then", "empty `Vec`"] {
            assert!(notice.contains(words), "{set_up}: {notice}");
        }
        assert!(!notice.contains("Move the filter"), "{set_up}: {notice}");
    }
    for set_up in ["reload cured", "and_then cured", "empty cured"] {
        assert_eq!(only(json_lines(&succeed(&mut child(set_up)).1))["tool"], "plain", "{set_up}");
    }
}

#[test]
fn a_span_that_a_filter_may_have_missed_is_named_with_ways_that_work() {
    fn account() -> u32 {
        info!("looking the account up");
        7
    }
    if let Some(role) = role() {
        let audit = layer().with_writer(std::io::sink);
        let (way, order) = role.split_once('/').unwrap();
        let level = if way == "macro" { LevelFilter::WARN } else { LevelFilter::INFO };
        match order {
            "first" => registry().with(audit).with(log().with_filter(level)).init(),
            _ => registry().with(log().with_filter(level)).with(audit).init(),
        }
        let known = account();
        for _ in 0..2 {
            match way {
                "inside" => debug_span!("tool_call", outcome = 1, a = account(), password = "x"),
                "before" => debug_span!("tool_call", outcome = 1, a = known, password = "x"),
                "macro" => tool_call!(a = (warn!("looking"), 7).1, password = "x"),
                _ => info_span!("tool_call", outcome = 1, a = account()),
            };
        }
        std::process::exit(0);
    }
    for order in ["first", "last"] {
        let (_, notices) = succeed(&mut child(&format!("inside/{order}")));
        let notice = only(notices.lines().collect());
        assert!(notice.contains(file!()) && notice.contains("`tool_call!`"), "{notice}");
        for way in ["before", "macro", "not filtered"] {
            let (log, notices) = succeed(&mut child(&format!("{way}/{order}")));
            assert!(!log.contains("password") && notices.is_empty(), "{way}: {log}{notices}");
        }
    }
}

#[test]
fn a_wrapped_global_filter_keeps_calls_and_their_runs_and_filters_the_rest() {
    let Some(order) = role() else {
        return ["first", "last"].into_iter().for_each(|order| drop(succeed(&mut child(order))));
    };
    let (printed, audit, errors) = (Buffer::default(), Buffer::default(), Errors::default());
    let layer = layer()
        .with_writer(audit.writer())
        .with_error_handler(errors.handler())
        .with_inherited("tenant")
        .with_mapping(Mapping::new(|span| span.name() == "mapped"));
    let handle = layer.handle();
    let logs = registry().with(fmt::layer().with_ansi(false).with_writer(printed.writer()));
    let reload: Box<dyn FnOnce()>;
    macro_rules! filter {
        () => {{
            let (filter, handle) = reload::Layer::new(EnvFilter::new("warn,[loud]=info"));
            reload = Box::new(move || handle.reload(EnvFilter::new("off")).unwrap());
            keep_tool_calls(filter)
        }};
    }
    match order.as_str() {
        "first" => logs.with(layer).with(filter!()).init(),
        _ => logs.with(filter!()).with(layer).init(),
    }
    let work = || {
        let _request = debug_span!("request", tenant = "acme").entered();
        service();
        debug_span!("mapped", outcome = "ok");
        assert!(info_span!("near_miss", tool = "t", attempt = 1).is_disabled());
        assert!(info_span!("unrelated").is_disabled());
        info_span!("loud").in_scope(|| info!("by a directive on its span"));
    };
    work();
    reload();
    work();

    handle.flush().unwrap();
    let seen =
        |r: &serde_json::Value| serde_json::json!([r["tool"], r["run_id"], r["fields"]["tenant"]]);
    let once = serde_json::json!([
        ["plain", "run-1", "acme"],
        ["macro", "run-1", "acme"],
        ["mapped", null, "acme"]
    ]);
    let records: Vec<_> = audit.json().iter().map(seen).collect();
    assert_eq!(
        records.chunks(3).map(|calls| calls.into()).collect::<Vec<serde_json::Value>>(),
        [once.clone(), once]
    );
    let levels: Vec<_> = printed
        .text()
        .lines()
        .map(|line| line.split_whitespace().nth(1).unwrap().to_owned())
        .collect();
    assert_eq!(levels, ["WARN", "ERROR", "INFO"], "{}", printed.text());
    assert!(only(errors.all()).contains("`near_miss`") && !handle.counters().may_be_hidden);
}
