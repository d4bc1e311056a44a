"""The question of `tool-audit report`, asked of DuckDB as one GROUP BY over the same file."""

import sys

import duckdb

QUERY = """
SELECT count(*), count(*) FILTER (done_ids > 1), sum(calls), sum(doubtful), max(last_attempt)
FROM (
    SELECT
        count(*) AS calls,
        max(attempt) AS last_attempt,
        count(DISTINCT external_id) FILTER (effect IN ('acted', 'replayed')) AS done_ids,
        count(*) FILTER (effect = 'unknown') AS doubtful
    FROM read_json(?, format = 'newline_delimited')
    GROUP BY tool, idempotency_key
)
"""


def main() -> None:
    duckdb.execute("SET enable_progress_bar = false")
    [(actions, duplicated, *_)] = duckdb.execute(QUERY, [sys.argv[1]]).fetchall()
    print(f"{actions} actions, {duplicated} duplicated")


if __name__ == "__main__":
    main()
