-- Views over the table that the Collector's ClickHouse exporter writes.
-- An empty string stands for a value that the record does not have.

-- One row for each call. Copies share their record id; of two that differ, the one that knows how
-- long the call took stands.
CREATE OR REPLACE VIEW otel.tool_calls AS
SELECT
    LogAttributes['log.record.uid'] AS record_id,
    Timestamp AS started_at,
    ServiceName AS service,
    LogAttributes['gen_ai.tool.name'] AS tool,
    LogAttributes['tool_audit.idempotency_key'] AS idempotency_key,
    LogAttributes['tool_audit.run_id'] AS run_id,
    LogAttributes['tool_audit.node'] AS node,
    LogAttributes['gen_ai.tool.call.arguments'] AS arguments,
    toUInt64OrNull(LogAttributes['tool_audit.attempt']) AS attempt,
    LogAttributes['tool_audit.outcome'] AS outcome,
    LogAttributes['tool_audit.effect'] AS effect,
    LogAttributes['tool_audit.external_id'] AS external_id,
    toUInt64OrNull(LogAttributes['tool_audit.duration_ms']) AS duration_ms,
    LogAttributes['tool_audit.error'] AS error,
    LogAttributes['tool_audit.parent_id'] AS parent_id,
    JSONExtractBool(LogAttributes['tool_audit.fields'], 'read_only') AS read_only,
    TraceId AS trace_id
FROM otel.otel_logs
WHERE mapContains(LogAttributes, 'tool_audit.version')
ORDER BY duration_ms DESC NULLS LAST
LIMIT 1 BY record_id;

-- One row for each action that has an idempotency key, with the bounds of docs/verdicts.md.
CREATE OR REPLACE VIEW otel.tool_actions AS
WITH
    -- A framework's span around the service's own attempts, unless it has a key or an id of its own.
    wrappers AS (
        SELECT outer_call.record_id
        FROM otel.tool_calls AS outer_call
        JOIN (SELECT * FROM otel.tool_calls WHERE parent_id != '') AS child
            ON child.parent_id = outer_call.record_id AND child.tool = outer_call.tool
        GROUP BY outer_call.record_id
        HAVING max(child.idempotency_key = outer_call.idempotency_key)
            AND max(outer_call.external_id = '' OR outer_call.external_id = child.external_id)
    ),
    tallies AS (
        SELECT
            tool,
            idempotency_key,
            min(started_at) AS first_started_at,
            count() AS records,
            min(read_only) AS only_reads,
            arrayReverseSort(groupArrayIf(assumeNotNull(attempt), attempt > 0)) AS attempts,
            groupUniqArrayIf(external_id, external_id != '' AND effect = 'acted') AS acted_ids,
            groupUniqArrayIf(external_id, external_id != '' AND effect = 'unknown') AS unknown_ids,
            groupUniqArrayIf(external_id, external_id != '' AND effect IN ('acted', 'replayed')) AS done_ids,
            countIf(external_id = '' AND effect IN ('acted', 'unknown')) AS without_id,
            max(effect IN ('acted', 'replayed')) AS done
        FROM otel.tool_calls
        WHERE idempotency_key != '' AND record_id NOT IN wrappers
        GROUP BY tool, idempotency_key
    ),
    counted AS (
        SELECT
            *,
            -- From the highest attempt down, the k-th record at a number begins a new series if no
            -- higher number has k records. A series that ends at n stands for n calls.
            arrayEnumerateUniq(attempts) AS series,
            toUInt64(arraySum((n, repeat) -> if(repeat = 1, n, 0), attempts, arrayEnumerateUniq(series)) - length(attempts)) AS missing
        FROM tallies
    )
SELECT
    tool,
    idempotency_key,
    first_started_at AS started_at,
    records + missing AS calls,
    greatest(length(done_ids), done) AS at_least,
    if(only_reads, 0, greatest(at_least, length(arrayDistinct(arrayConcat(acted_ids, unknown_ids))) + without_id + missing)) AS at_most,
    multiIf(
        at_least >= 2, 'duplicated',
        at_most = 0, 'never',
        at_least = 0, 'unknown',
        at_most = 1, 'once',
        'at_least_once'
    ) AS verdict,
    arraySort(arrayDistinct(arrayConcat(done_ids, unknown_ids))) AS external_ids
FROM counted;
