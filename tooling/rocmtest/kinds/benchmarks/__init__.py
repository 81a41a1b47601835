"""The kind through which a run starts the benchmarks and functional tests of `rocmtest.bench`."""
