"""The ids of `tool-audit reconcile`, asked of DuckDB as a join. It gives no action a verdict.

Usage: join.py RECORDS EXPORT
"""

import sys

import duckdb

QUERY = """
    SELECT
        count(*) FILTER (recorded.arguments.amount = exported.amount),
        count(*) FILTER (exported.id IS NULL),
        count(*) FILTER (recorded.external_id IS NULL)
    FROM (
        SELECT * FROM read_json(?, format = 'newline_delimited') WHERE external_id IS NOT NULL
    ) AS recorded
    FULL JOIN read_csv(?) AS exported
        ON recorded.external_id = exported.id AND recorded.idempotency_key = exported.key
"""


def main() -> None:
    duckdb.execute("SET enable_progress_bar = false")
    [(matched, only_recorded, only_exported)] = duckdb.execute(QUERY, sys.argv[1:]).fetchall()
    print(f"{matched} matched, {only_recorded} only in records, {only_exported} only in export")


if __name__ == "__main__":
    main()
