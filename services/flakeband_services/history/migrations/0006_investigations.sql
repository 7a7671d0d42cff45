CREATE TABLE IF NOT EXISTS investigations
(
    project LowCardinality(String),
    test_id String,
    purpose LowCardinality(String),
    at Int64,
    actor String,
    sentence String,
    kind LowCardinality(Nullable(String)),
    body String CODEC(ZSTD(1)),
    time DateTime64(3, 'UTC') ALIAS fromUnixTimestamp64Milli(at, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (project, test_id, purpose, at)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
