"""Every benchmark: those of the tools in configs/, and the user's own from config.yml."""

from rocmtest.plugin.extended import ExtendedTests

benchmarks = ExtendedTests("benchmark")
