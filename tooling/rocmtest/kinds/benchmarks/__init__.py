"""Extended tests: benchmarks judged against their history, and functional tests."""
