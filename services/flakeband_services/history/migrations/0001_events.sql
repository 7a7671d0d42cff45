-- Every table is a ReplacingMergeTree whose sort key is the identity of its event, so a repeated
-- event counts once under FINAL. No key or partition holds a time: a report that is published
-- again may carry another one.
-- Instants are milliseconds since 1970, as in the events; `time` is the same as a DateTime64.
-- `body` is the whole event as JSON, and the columns beside it are what queries filter on.

-- No LowCardinality here: it doubles the time of parsing a row.
CREATE TABLE IF NOT EXISTS attempts
(
    project String,
    test_id String,
    attempt_id String CODEC(LZ4),
    job_id String,
    status String,
    started_at Int64,
    attempt UInt32 DEFAULT 1,
    run_id Nullable(String),
    duration_ms Nullable(UInt32),
    branch Nullable(String),
    commit_sha Nullable(String),
    default_branch Bool DEFAULT true,
    change_id Nullable(String),
    env_id String DEFAULT 'default',
    env_tier Nullable(String),
    hardware_id Nullable(String),
    model_version Nullable(String),
    data_version Nullable(String),
    clock_offset_ms Nullable(Float64),
    fail_reason Nullable(String),
    error_message Nullable(String) CODEC(ZSTD(1)),
    stack_trace Nullable(String) CODEC(ZSTD(1)),
    test_file Nullable(String),
    test_owner Nullable(String),
    job_url Nullable(String),
    report_digest Nullable(String),
    env_ambiguous Bool,
    signature Nullable(String),
    run_attempts UInt32 DEFAULT 1,
    shared_error UInt32,
    incident Bool,
    suite_size UInt32 DEFAULT 1,
    board_flagged Bool,
    policy_version UInt32,
    received_at Nullable(Int64),
    backfill Bool,
    -- The highest survives, which is the copy that came first.
    seniority UInt64 MATERIALIZED
        toUInt64(99999999999999 - ifNull(received_at, toUnixTimestamp64Milli(now64(3)))),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(started_at, 'UTC')
)
ENGINE = ReplacingMergeTree(seniority)
PRIMARY KEY (project, test_id)
ORDER BY (project, test_id, attempt_id)
SETTINGS index_granularity = 2048, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS jobs
(
    project LowCardinality(String),
    job_id String,
    job_key String,
    started_at Int64,
    run_id Nullable(String),
    branch Nullable(String),
    commit_sha Nullable(String),
    default_branch Bool DEFAULT true,
    change_id Nullable(String),
    env_id LowCardinality(String) DEFAULT 'default',
    job_url Nullable(String),
    passed UInt32,
    flaky UInt32,
    failed UInt32,
    skipped UInt32,
    failures Array(Tuple(
        test_id String,
        signature String,
        fail_reason LowCardinality(String),
        hardware_id Nullable(String),
        passed_on_retry Bool,
        incident Bool,
        excused Bool
    )),
    boards Array(Tuple(hardware_id String, runs UInt32)),
    runner_exit Nullable(Int64),
    blocked Nullable(Bool),
    backfill Bool,
    body String CODEC(ZSTD(1)),
    seniority UInt64 MATERIALIZED toUInt64(99999999999999 - toUnixTimestamp64Milli(now64(3))),
    -- Where no gate ran, a failure is taken to have made the build red.
    green Bool ALIAS NOT ifNull(blocked, failed > 0),
    saved Bool ALIAS failed > 0 AND NOT ifNull(blocked, true),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(started_at, 'UTC')
)
ENGINE = ReplacingMergeTree(seniority)
ORDER BY (project, job_id, job_key)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS scorecards
(
    project LowCardinality(String),
    test_id String,
    sequence UInt64,
    at Int64,
    band LowCardinality(String),
    band_since Int64,
    status LowCardinality(String),
    quarantined Bool,
    quarantined_since Nullable(Int64),
    rule LowCardinality(String),
    why String,
    score Float64,
    score_since Int64,
    score_parts Tuple(failure_rate Float64, entropy Float64, environment_gap Float64, trend Float64),
    entropy_trend Float64,
    tier_gap Nullable(Float64),
    flake_rate Tuple(hits UInt32, runs UInt32, rate Float64, low Float64, high Float64),
    default_flake_rate Tuple(hits UInt32, runs UInt32, rate Float64, low Float64, high Float64),
    flake_rate_measurable Bool,
    noise Tuple(hits UInt32, runs UInt32, rate Float64, low Float64, high Float64),
    instability Float64,
    budget Float64,
    suite_size UInt32,
    strip String,
    clean_streak UInt32,
    release_streak Nullable(UInt32),
    owner Nullable(String),
    renamed_to Nullable(String),
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree(sequence)
ORDER BY (project, test_id)
SETTINGS index_granularity = 512, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS transitions
(
    project LowCardinality(String),
    test_id String,
    sequence UInt64,
    at Int64,
    `from` LowCardinality(String),
    `to` LowCardinality(String),
    quarantined Bool,
    rule LowCardinality(String),
    why String,
    score Float64,
    owner Nullable(String),
    job_id Nullable(String),
    backfill Bool,
    body String CODEC(ZSTD(1)),
    from_band String ALIAS `from`,
    to_band String ALIAS `to`,
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, test_id, sequence)
SETTINGS index_granularity = 512, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS quarantine
(
    project LowCardinality(String),
    test_id String,
    sequence UInt64,
    at Int64,
    band LowCardinality(String),
    quarantined Bool,
    quarantined_since Nullable(Int64),
    why String,
    claim Tuple(actor String, at Int64),
    verdict Tuple(actor String, at Int64, verdict String, root_cause String),
    deadline Nullable(Int64),
    escalated Bool,
    owner Nullable(String),
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree(sequence)
ORDER BY (project, test_id)
SETTINGS index_granularity = 512, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS commands
(
    project LowCardinality(String),
    action LowCardinality(String),
    test_id String,
    command_id String,
    at Int64,
    actor String,
    reason String,
    signatures Array(String),
    expires_at Nullable(Int64),
    verdict LowCardinality(Nullable(String)),
    root_cause LowCardinality(Nullable(String)),
    other_test_id Nullable(String),
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, action, test_id, command_id)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS policies
(
    project LowCardinality(String),
    version UInt32,
    at Int64,
    actor String,
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, version)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS suites
(
    project LowCardinality(String),
    sequence UInt64,
    at Int64,
    size UInt32,
    boards Array(Tuple(
        hardware_id String,
        flagged Bool,
        since Nullable(Int64),
        why String,
        jobs UInt32,
        runs UInt32,
        sound_test_failures UInt32,
        sync_failures UInt32,
        clock_offset_ms Nullable(Float64)
    )),
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree(sequence)
ORDER BY project
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS findings
(
    project LowCardinality(String),
    finding_id String,
    kind LowCardinality(String),
    at Int64,
    summary String,
    owners Array(String),
    job_id Nullable(String),
    hardware_id Nullable(String),
    test_id Nullable(String),
    tests UInt32,
    backfill Bool,
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, finding_id)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS clusters
(
    project LowCardinality(String),
    job_id String,
    job_key String,
    cause_id String,
    at Int64,
    summary String,
    fail_reason LowCardinality(String),
    labels Array(Tuple(label LowCardinality(String), confidence Float64, source LowCardinality(String))),
    priority UInt8,
    routes Array(Tuple(`to` String)),
    failures UInt32,
    blocking UInt32,
    tests Array(String),
    new Bool,
    default_branch Bool,
    backfill Bool,
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, job_id, job_key, cause_id)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS corrections
(
    project LowCardinality(String),
    correction_id String,
    cause_id String,
    labels Array(LowCardinality(String)),
    at Int64,
    actor String,
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, cause_id, correction_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS label_models
(
    project LowCardinality(String),
    model_id String,
    kind LowCardinality(String),
    at Int64,
    actor String,
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, at, model_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS dead_letters
(
    topic LowCardinality(String),
    partition UInt32,
    offset Int64,
    at Int64,
    cause String,
    replayed_at Nullable(Int64),
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (topic, partition, offset)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
