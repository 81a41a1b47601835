"""Benchmarks and functional tests: the tools' adapters, the verdicts, and `bench ab`."""
