"""Tell flaky tests from real failures. The public names are listed in docs/compatibility.md."""
