# A Collector that reads a journal's segments itself, and gives them the forwarder's shape.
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
          - set(log.attributes["tool_audit.effect"], log.body["effect"])
          - set(log.attributes["tool_audit.started_at"], log.body["started_at"]) where log.body["started_at"] != nil
          - set(log.attributes["tool_audit.run_id"], log.body["run_id"]) where log.body["run_id"] != nil
          - set(log.attributes["tool_audit.node"], log.body["node"]) where log.body["node"] != nil
          - set(log.attributes["tool_audit.idempotency_key"], log.body["idempotency_key"]) where log.body["idempotency_key"] != nil
          - set(log.attributes["tool_audit.attempt"], log.body["attempt"]) where log.body["attempt"] != nil
          - set(log.attributes["tool_audit.outcome"], log.body["outcome"]) where log.body["outcome"] != nil
          - set(log.attributes["tool_audit.external_id"], log.body["external_id"]) where log.body["external_id"] != nil
          - set(log.attributes["tool_audit.duration_ms"], log.body["duration_ms"]) where log.body["duration_ms"] != nil
          - set(log.attributes["tool_audit.error"], log.body["error"]) where log.body["error"] != nil
          - set(log.attributes["tool_audit.parent_id"], log.body["parent_id"]) where log.body["parent_id"] != nil
          - set(log.attributes["tool_audit.fields"], log.body["fields"]) where log.body["fields"] != nil
          - set(log.attributes["error.type"], "_OTHER") where log.body["effect"] == "unknown"
          - set(log.attributes["error.type"], log.body["outcome"]) where log.body["effect"] == "unknown" and IsMatch(log.body["outcome"], "^(panicked|error|unreported|interrupted|timeout)$$")
          - set(log.attributes["error.type"], log.body["fields"]["gen_ai.tool.error.type"]) where IsMap(log.body["fields"]) and IsString(log.body["fields"]["gen_ai.tool.error.type"])
          - set(log.attributes["error.type"], log.body["fields"]["error.type"]) where IsMap(log.body["fields"]) and IsString(log.body["fields"]["error.type"])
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
