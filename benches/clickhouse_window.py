"""What one hour's window of the view `tool_records` costs in embedded ClickHouse.

Usage, from the root of the repository: clickhouse_window.py [RECORDS]

The records are made inside ClickHouse, in the exporter's own table. They lie evenly over 30 days,
and come from ten services and four tools. One action in ten has a second attempt.
"""

import runpy
import sys
import tempfile
import time
from pathlib import Path

from chdb.session import Session

FILL = """
    INSERT INTO otel.otel_logs (Timestamp, ServiceName, EventName, LogAttributes)
    WITH
        number - (number % 11 = 10) AS action,
        action % 10 AS service,
        toDateTime64('2026-12-01', 6, 'UTC') + toIntervalMicrosecond(number * {step}) AS began
    SELECT began, concat('service-', service), 'tool_audit.call', map(
        'gen_ai.operation.name', 'execute_tool',
        'gen_ai.tool.name', concat('tool-', action % 4),
        'gen_ai.tool.call.arguments', concat('{{"order":', action, ',"amount":250}}'),
        'log.record.uid', concat('writer-', number + 1),
        'tool_audit.run_id', concat('run-', action),
        'tool_audit.idempotency_key', concat('key-', action),
        'tool_audit.attempt', toString(1 + number - action),
        'tool_audit.outcome', if(number % 11 = 9, 'timeout', 'created'),
        'tool_audit.effect', if(number % 11 = 9, 'unknown', 'acted'),
        'tool_audit.external_id', if(number % 11 = 9, '', concat('inv-', number)),
        'tool_audit.duration_ms', toString(number % 900),
        'tool_audit.started_at', formatDateTime(began, '%FT%T.%fZ'),
        'tool_audit.version', '1'
    )
    FROM numbers({records})
"""

WINDOW = """
    SELECT line FROM otel.tool_records(
        since = '2026-12-15 03:00:00', until = '2026-12-15 04:00:00',
        tool = 'tool-1', margin_hours = {margin}
    )
"""


def main() -> None:
    records = int(sys.argv[1]) if sys.argv[1:] else 20_000_000
    create_table = runpy.run_path("tests/system/query_views.py")["create_table"]
    with tempfile.TemporaryDirectory() as scratch, Session(scratch) as clickhouse:
        clickhouse.query("CREATE DATABASE otel")
        clickhouse.query(create_table(Path("target/tools/logs_table.sql").read_text()))
        clickhouse.query(Path("examples/collector/clickhouse.sql").read_text())
        # Merges would run beside the queries, and be counted in their time.
        clickhouse.query("SYSTEM STOP MERGES")
        clickhouse.query(FILL.format(records=records, step=30 * 86_400_000_000 // records))
        print(f"{records} records, made in {time.process_time():.0f} s of CPU", flush=True)
        for margin in [1, 24]:
            began, cpu = time.perf_counter(), time.process_time()
            answer = clickhouse.query(WINDOW.format(margin=margin), "TSVRaw")
            took, cpu = time.perf_counter() - began, time.process_time() - cpu
            read, lines = answer.storage_rows_read(), answer.bytes().count(b"\n")
            print(
                f"margin {margin} h: {read} rows read, {lines} lines,"
                f" {took:.2f} s, {cpu:.2f} s of CPU",
                flush=True,
            )


if __name__ == "__main__":
    main()
