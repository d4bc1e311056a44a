# A fleet's Collector: OTLP in, ClickHouse out. Create the views of clickhouse.sql once the
# exporter has made its table.

extensions:
  file_storage:
    directory: ${env:AUDIT_STATE:-/var/lib/otelcol/audit}
    create_directory: true
    fsync: true

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:AUDIT_GRPC_LISTEN:-localhost:4317}
      http:
        endpoint: ${env:AUDIT_HTTP_LISTEN:-localhost:4318}

exporters:
  clickhouse:
    endpoint: ${env:CLICKHOUSE_ENDPOINT:-tcp://localhost:9000}
    username: ${env:CLICKHOUSE_USER:-default}
    password: "${env:CLICKHOUSE_PASSWORD:-}"
    database: otel
    logs_table_name: otel_logs
    # The sender hears "accepted" once the queue has the records, so the queue is on disk. When it
    # is full the sender is told to try again, and its records wait in its journal.
    sending_queue:
      storage: file_storage
      queue_size: 10000
    # The default gives up on a batch after five minutes.
    retry_on_failure:
      max_elapsed_time: 0s

service:
  extensions: [file_storage]
  pipelines:
    logs:
      receivers: [otlp]
      exporters: [clickhouse]
