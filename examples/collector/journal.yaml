# A Collector that reads a journal's segments itself, and gives them the forwarder's shape.
#
# Start it with --feature-gates=stanza.synchronousLogEmitter. Without that gate, which no file can
# set, the receiver saves its place while records are still in memory, and a kill loses them.
#
# It needs to read the journal's files: run it as the service's user, or use a group mode.
# It does not recover a dead process's calls, and retention does not wait for it.

extensions:
  file_storage:
    directory: ${env:AUDIT_STATE:-/var/lib/otelcol/audit}
    create_directory: true
    fsync: true

receivers:
  file_log:
    include: ["${env:AUDIT_JOURNAL}/*.jsonl"]
    # The default skips all that was written before the Collector first started.
    start_at: beginning
    # Files are told apart by their first bytes. The default 1,000 can be the same in two segments,
    # while a whole line, with its record id, cannot.
    fingerprint_size: 16KiB
    # A line with no newline is no record yet.
    force_flush_period: 0s
    # The default splits a line of over 1 MiB, which a raised line limit allows.
    max_log_size: 16MiB
    include_file_name: false
    storage: file_storage
    retry_on_failure:
      enabled: true
      max_elapsed_time: 0s
    operators:
      - type: json_parser
        parse_to: body
        parse_ints: true
        timestamp:
          parse_from: body.started_at
          layout_type: gotime
          layout: "2006-01-02T15:04:05.999999Z07:00"
        trace:
          trace_id: { parse_from: body.trace_id }
          span_id: { parse_from: body.span_id }

processors:
  transform:
    error_mode: ignore
    log_statements:
      # A line that did not parse goes on as it is.
      - conditions: [IsMap(log.body)]
        statements:
          - set(log.event_name, "tool_audit.call")
          - set(log.severity_number, SEVERITY_NUMBER_INFO)
          - set(log.severity_text, "INFO")
          - set(log.severity_number, SEVERITY_NUMBER_WARN) where log.body["effect"] == "unknown"
          - set(log.severity_text, "WARN") where log.body["effect"] == "unknown"
          - set(log.attributes["gen_ai.operation.name"], "execute_tool")
          - set(log.attributes["gen_ai.tool.name"], log.body["tool"]) where log.body["tool"] != nil
          - set(log.attributes["gen_ai.tool.call.id"], log.body["call_id"]) where log.body["call_id"] != nil
          - set(log.attributes["gen_ai.tool.call.arguments"], log.body["arguments"]) where log.body["arguments"] != nil
          - set(log.attributes["log.record.uid"], log.body["record_id"])
          - set(log.attributes["tool_audit.version"], log.body["tool_audit"])
          # Every other key, so also those of a later release.
          - merge_maps(log.cache, log.body, "upsert")
          - delete_matching_keys(log.cache, "^(tool|call_id|arguments|record_id|tool_audit|trace_id|span_id)$$")
          - delete_key(log.cache, "run_id") where log.body["run_id"] == nil
          - delete_key(log.cache, "node") where log.body["node"] == nil
          - delete_key(log.cache, "idempotency_key") where log.body["idempotency_key"] == nil
          - delete_key(log.cache, "attempt") where log.body["attempt"] == nil
          - delete_key(log.cache, "outcome") where log.body["outcome"] == nil
          - delete_key(log.cache, "external_id") where log.body["external_id"] == nil
          - delete_key(log.cache, "duration_ms") where log.body["duration_ms"] == nil
          - delete_key(log.cache, "started_at") where log.body["started_at"] == nil
          - replace_all_patterns(log.cache, "key", "^", "tool_audit.")
          - merge_maps(log.attributes, log.cache, "insert")
          # error.type, on every failure and on no success.
          - set(log.body["fields"], {}) where not IsMap(log.body["fields"])
          - set(log.cache["declared"], log.body["fields"]["gen_ai.tool.error.type"]) where IsString(log.body["fields"]["gen_ai.tool.error.type"])
          - set(log.cache["declared"], log.body["fields"]["error.type"]) where IsString(log.body["fields"]["error.type"])
          - set(log.cache["word"], "unreported")
          - set(log.cache["word"], ToLowerCase(log.body["outcome"])) where IsString(log.body["outcome"])
          - replace_pattern(log.cache["word"], "[ _-]", "")
          - set(log.cache["failed"], true) where log.body["effect"] != "acted" and log.body["effect"] != "replayed" and log.body["fields"]["read_only"] != true
          # A read-only call's effect is `none` whatever happened, so only its words can tell.
          - set(log.cache["failed"], true) where log.body["fields"]["read_only"] == true and (log.body["error"] != nil or log.cache["declared"] != nil or IsMatch(log.cache["word"], "^(panicked|error|interrupted|timeout|timedout|failed|cancelled|unknown|alreadyinprogress|rejected|declined|denied|invalid|notsent|ratelimited)$$"))
          - set(log.cache["failed"], false) where log.body["fields"]["read_only"] == true and IsMatch(log.cache["word"], "^(ok|success|succeeded|done|completed|created|sent|queued|accepted|updated|deleted|applied|already(sent|exists|created|done|applied|processed)|duplicate|replayed)$$")
          - set(log.cache["failed"], false) where IsMatch(log.cache["word"], "^(skipped|dryrun)$$")
          - set(log.attributes["error.type"], "_OTHER") where log.cache["failed"] == true
          - set(log.attributes["error.type"], log.cache["word"]) where log.cache["failed"] == true and IsMatch(log.cache["word"], "^(panicked|error|unreported|interrupted|timeout|rejected|declined|denied|invalid)$$")
          - set(log.attributes["error.type"], "not sent") where log.cache["failed"] == true and log.cache["word"] == "notsent"
          - set(log.attributes["error.type"], "rate limited") where log.cache["failed"] == true and log.cache["word"] == "ratelimited"
          - set(log.attributes["error.type"], log.body["fields"]["unfinished"]) where IsMatch(log.body["fields"]["unfinished"], "^(panicked|interrupted)$$")
          - set(log.attributes["error.type"], log.cache["declared"]) where log.attributes["error.type"] != nil and log.cache["declared"] != nil
          - set(log.body["tool"], "?") where log.body["tool"] == nil
          - 'set(log.body, Concat([log.body["tool"], log.body["outcome"]], ": "))'
          - replace_pattern(log.body, "\\p{Cc}", " ")
      - statements:
          - set(resource.attributes["service.name"], "${env:OTEL_SERVICE_NAME:-unknown_service}")
          - set(scope.name, "tracing-tool-audit")

exporters:
  # An exporter that sends over the network needs `sending_queue: { storage: file_storage }`, as in
  # clickhouse.yaml: the receiver moves on once the queue has a record, wherever that queue is.
  file:
    path: ${env:AUDIT_OUTPUT:-audit.otlp.jsonl}
    rotation:
      max_megabytes: 1024
      max_backups: 0

service:
  extensions: [file_storage]
  pipelines:
    logs:
      receivers: [file_log]
      processors: [transform]
      exporters: [file]
