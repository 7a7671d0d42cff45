CREATE TABLE IF NOT EXISTS gates
(
    project LowCardinality(String),
    job_id String,
    result_id String,
    job_key Nullable(String),
    at Int64,
    started_at Int64,
    duration_ms Nullable(UInt32),
    run_id Nullable(String),
    branch Nullable(String),
    commit_sha Nullable(String),
    default_branch Bool DEFAULT true,
    change_id Nullable(String),
    env_id LowCardinality(String) DEFAULT 'default',
    job_url Nullable(String),
    blocked Bool,
    exit_code Int64,
    blocking_count UInt32,
    excused_count UInt32,
    obstacles Array(String),
    body String CODEC(ZSTD(1)),
    seniority UInt64 MATERIALIZED toUInt64(99999999999999 - toUnixTimestamp64Milli(now64(3))),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree(seniority)
ORDER BY (project, job_id, result_id)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

ALTER TABLE jobs ADD COLUMN IF NOT EXISTS known_flakes UInt32;

-- Every job with the last word of its gate, and every gate whose job was not published.
-- Where no gate is known, a job is red if the list of the time would not have excused a failure.
CREATE VIEW IF NOT EXISTS builds AS
SELECT *,
    toBool(NOT ifNull(blocked, failed > known_flakes)) AS green,
    toBool((failed > 0 OR excused > 0) AND NOT ifNull(blocked, true)) AS saved,
    fromUnixTimestamp64Milli(started_at, 'UTC') AS time
FROM (
    SELECT j.project AS project, j.job_id AS job_id, j.job_key AS job_key,
        j.started_at AS started_at, j.env_id AS env_id, j.branch AS branch,
        j.commit_sha AS commit_sha, j.default_branch AS default_branch, j.job_url AS job_url,
        j.passed AS passed, j.flaky AS flaky, j.failed AS failed, j.skipped AS skipped,
        j.known_flakes AS known_flakes, j.boards.hardware_id AS boards,
        ifNull(g.last_blocked, j.blocked) AS blocked, g.excused AS excused,
        g.last_duration_ms AS duration_ms
    FROM jobs AS j FINAL
    LEFT JOIN (
        SELECT project, assumeNotNull(job_key) AS key,
            toNullable(argMax(blocked, at)) AS last_blocked, argMax(excused_count, at) AS excused,
            argMax(duration_ms, at) AS last_duration_ms
        FROM gates WHERE job_key IS NOT NULL GROUP BY project, key
    ) AS g ON j.project = g.project AND j.job_key = g.key
    UNION ALL
    (
        SELECT project, job_id, ifNull(job_key, result_id) AS key, started_at, env_id, branch,
            commit_sha, default_branch, job_url, 0, 0, 0, 0, 0, [], blocked, excused_count,
            duration_ms
        FROM gates WHERE (project, key) NOT IN (SELECT project, job_key FROM jobs)
        ORDER BY at DESC LIMIT 1 BY project, key
    )
);
