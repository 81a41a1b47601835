"""How to find, start and judge rocprofiler-systems and rocprofv3. See docs/how-to/profilers.md."""

from rocmtest.profilers.result import RunResult

__all__ = ["RunResult"]
