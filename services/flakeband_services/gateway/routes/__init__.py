"""Routes, grouped by what a caller must be allowed to do: publish, read or govern."""
