"""The anchor of benchmarks and of functional tests."""

from rocmtest.plugin.native import NativeTests


class ExtendedTests(NativeTests):
    """Stands for the configured tests that have the marker `benchmark` or `functional`."""

    def __init__(self, marker: str) -> None:
        super().__init__(marker)
