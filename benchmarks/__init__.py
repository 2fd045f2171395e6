"""Quality and speed measurements. See docs/benchmarks.md."""
