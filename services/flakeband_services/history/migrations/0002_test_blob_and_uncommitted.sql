ALTER TABLE attempts
    ADD COLUMN IF NOT EXISTS test_blob Nullable(String),
    ADD COLUMN IF NOT EXISTS uncommitted Bool;
