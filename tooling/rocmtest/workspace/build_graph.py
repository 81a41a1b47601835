"""What a build tool's records say about the files that it makes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from rocmtest.workspace.build_inputs import BuildInputs


class BuildGraph(ABC):
    """All paths are absolute."""

    def __init__(self, inputs: BuildInputs) -> None:
        self.inputs = inputs

    @abstractmethod
    def makes(self, path: str) -> bool: ...

    @abstractmethod
    def needs(self, output: str) -> Sequence[str]:
        """The files that it is made from, with the headers that the compiler read."""

    @abstractmethod
    def is_certain(self, output: str) -> bool:
        """Whether its time shows when it was made.

        A generator may rightly leave its output as it was, or never create it.
        """

    @abstractmethod
    def compile_command(self, output: str) -> str:
        """The shell line that makes this object, to be run in the build folder."""

    def recorded_time(self, output: str) -> int | None:
        """When the tool last made it. Unlike the file's own time, this survives any copying."""
        return None

    def has_new_command(self, output: str) -> bool:
        return False
