ALTER TABLE dead_letters ADD COLUMN IF NOT EXISTS dismissed_at Nullable(Int64);

CREATE TABLE IF NOT EXISTS failed_keys
(
    project LowCardinality(String),
    test_id Nullable(String),
    topic LowCardinality(String),
    partition UInt32,
    offset Int64,
    at Int64,
    resolved Bool,
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, topic, partition, offset, resolved)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
