# Takes records, metrics and spans over OTLP, from the forwarder or from a service's own providers.
#
# No batch processor and no queue stand before the exporter, so a sender hears "accepted" only
# once the exporter has the records. With either, that word would mean "in memory".

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:AUDIT_GRPC_LISTEN:-localhost:4317}
      http:
        endpoint: ${env:AUDIT_HTTP_LISTEN:-localhost:4318}

exporters:
  file:
    path: ${env:AUDIT_OUTPUT:-audit.otlp.jsonl}
    # With rotation the exporter appends and writes through. Without, it keeps up to a second of
    # acknowledged records in memory.
    rotation:
      max_megabytes: 1024
      max_backups: 0

service:
  pipelines:
    logs:
      receivers: [otlp]
      exporters: [file]
    metrics:
      receivers: [otlp]
      exporters: [file]
    traces:
      receivers: [otlp]
      exporters: [file]
