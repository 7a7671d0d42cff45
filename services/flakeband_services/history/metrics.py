"""What the history service reports to Prometheus."""

from prometheus_client import Counter, Histogram

ROWS = Counter("flakeband_history_rows", "Rows written, repeats included.", ["table"])
INSERT_SECONDS = Histogram("flakeband_history_insert_seconds", "Time of one insert.", ["table"])
