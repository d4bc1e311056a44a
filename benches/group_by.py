"""The question of `tool-audit report`, asked of DuckDB as a GROUP BY over the same file.

Usage: group_by.py counts|actions FILE
"""

import sys

import duckdb

# The least that finds a duplicate. DuckDB then skips most of each line.
COUNTS = """
    count(*) AS calls,
    max(attempt) AS last_attempt,
    count(DISTINCT external_id) FILTER (effect IN ('acted', 'replayed')) AS done_ids,
    count(*) FILTER (effect = 'unknown') AS doubtful
"""

# What a report has of each action, still without gaps or the warnings across actions.
ACTIONS = """
    count(DISTINCT record_id) AS calls,
    max(attempt) AS last_attempt,
    count(DISTINCT external_id) FILTER (effect IN ('acted', 'replayed')) AS done_ids,
    count(*) FILTER (effect = 'unknown') AS doubtful,
    list(external_id) AS external_ids,
    count(DISTINCT arguments) AS argument_forms,
    any_value(run_id) AS run_id,
    any_value(node) AS node,
    min(started_at) AS started_at
"""


def main() -> None:
    columns = {"counts": COUNTS, "actions": ACTIONS}[sys.argv[1]]
    duckdb.execute("SET enable_progress_bar = false")
    # Counting every column keeps the planner from leaving any out.
    query = f"""
        SELECT count(*), count(*) FILTER (done_ids > 1), count(COLUMNS(*))
        FROM (
            SELECT {columns} FROM read_json(?, format = 'newline_delimited')
            GROUP BY tool, idempotency_key
        )
    """
    [(actions, duplicated, *_)] = duckdb.execute(query, [sys.argv[2]]).fetchall()
    print(f"{actions} actions, {duplicated} duplicated")


if __name__ == "__main__":
    main()
