ALTER TABLE attempts ADD COLUMN IF NOT EXISTS source_hash Nullable(String);
