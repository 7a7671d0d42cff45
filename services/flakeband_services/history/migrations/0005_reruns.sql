ALTER TABLE attempts
    ADD COLUMN IF NOT EXISTS purpose Nullable(String),
    ADD COLUMN IF NOT EXISTS uncounted Bool,
    ADD COLUMN IF NOT EXISTS rerun_result Nullable(String);
