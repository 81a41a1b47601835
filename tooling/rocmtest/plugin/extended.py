"""The anchor of benchmarks and of functional tests."""

from rocmtest.plugin.native import NativeTests


class ExtendedTests(NativeTests):
    """It stands for the configured tests that have this marker: `benchmark` or `functional`."""

    def __init__(self, marker: str) -> None:
        super().__init__(marker)
