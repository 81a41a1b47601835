"""What a build tool's records say about the files that it makes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from rocmtest.workspace.build_inputs import BuildInputs


class BuildGraph(ABC):
    """Says what each file of a build is made from. All paths are absolute."""

    def __init__(self, inputs: BuildInputs) -> None:
        self.inputs = inputs

    @abstractmethod
    def makes(self, path: str) -> bool: ...

    @abstractmethod
    def needs(self, output: str) -> Sequence[str]:
        """Returns the output's inputs, including the headers that the compiler read."""

    @abstractmethod
    def is_certain(self, output: str) -> bool:
        """Says whether the output's time shows when its command last ran.

        A generator may rightly leave its output as it was, or never create it.
        """

    @abstractmethod
    def compile_command(self, output: str) -> str:
        """Returns the shell line that makes this object when it is run in the build folder."""

    def recorded_time(self, output: str) -> int | None:
        """Returns when the tool last made the output. Copying does not change this time."""
        return None

    def has_new_command(self, output: str) -> bool:
        return False
