"""Loads a file exporter's output into embedded ClickHouse and asks the views.

Usage: query_views.py TABLE_TEMPLATE VIEWS OUTPUT [QUERY ANSWER]...

Each query's answer is written to the file named after it, as tab-separated text with no escapes.

The table is the ClickHouse exporter's own. The rows are made as that exporter makes them: every
attribute becomes a string, and a map or list its JSON.
"""

import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chdb.session import Session

Json = Any


def plain(value: Json) -> Json:
    for kind, inner in value.items():
        if kind == "kvlistValue":
            return {pair["key"]: plain(pair["value"]) for pair in inner.get("values", [])}
        if kind == "arrayValue":
            return [plain(item) for item in inner.get("values", [])]
        return int(inner) if kind == "intValue" else inner
    return None


def as_string(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def rows(output: Path) -> Iterator[Json]:
    with output.open() as lines:
        for line in lines:
            for log in json.loads(line)["resourceLogs"][0]["scopeLogs"][0]["logRecords"]:
                seconds, nanoseconds = divmod(int(log.get("timeUnixNano", 0)), 10**9)
                yield {
                    "Timestamp": f"{seconds:010}.{nanoseconds:09}",
                    "TraceId": log.get("traceId", ""),
                    "SpanId": log.get("spanId", ""),
                    "EventName": log["eventName"],
                    "LogAttributes": {
                        pair["key"]: as_string(plain(pair["value"])) for pair in log["attributes"]
                    },
                }


def create_table(template: str) -> str:
    sql = re.sub(r"\{\{- if .*?\{\{- else\}\}", "", template, flags=re.DOTALL)
    sql = sql.replace("{{ident .Database}}.{{ident .TableName}}", "otel.otel_logs")
    return re.sub(r"\{\{.*?\}\}", "", sql.replace("{{.Engine}}", "MergeTree()"))


def main() -> None:
    template, views, output = map(Path, sys.argv[1:4])
    with tempfile.TemporaryDirectory() as scratch:
        loaded = Path(scratch, "rows.jsonl")
        with loaded.open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows(output))
        with Session(str(Path(scratch, "database"))) as clickhouse:
            clickhouse.query("CREATE DATABASE otel")
            clickhouse.query(create_table(template.read_text()))
            clickhouse.query(
                f"INSERT INTO otel.otel_logs FROM INFILE '{loaded}' FORMAT JSONEachRow"
            )
            clickhouse.query(views.read_text())
            for query, answer in zip(sys.argv[4::2], sys.argv[5::2], strict=True):
                Path(answer).write_bytes(clickhouse.query(query, "TSVRaw").bytes())


if __name__ == "__main__":
    main()
