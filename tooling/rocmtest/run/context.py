"""What a run knows before its first test: its options, the tree under test and the machine."""

import os
import shutil
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rocmtest.config.rules import wrapper_words
from rocmtest.config.settings import Settings, split_list
from rocmtest.engine.debugger import Debugger, find_debugger, is_turned_off
from rocmtest.engine.locks import Locks
from rocmtest.engine.pool import Pool
from rocmtest.engine.runtime import Runtime, runtime_for
from rocmtest.errors import SettingError
from rocmtest.model import Run
from rocmtest.process.conventions import WINDOWS
from rocmtest.run.gpus import GpuSupport, gpu_support
from rocmtest.run.options import Options
from rocmtest.run.rerun_from import RerunFrom
from rocmtest.system.detect import Machine
from rocmtest.workspace.tree import Tree, UnderTest

if TYPE_CHECKING:
    from rocmtest.engine.stacks import Stacks
    from rocmtest.profilers.installs import Installs

_STACKS_LOCK = threading.Lock()


@dataclass
class Context:
    options: Options
    settings: Settings
    subject: UnderTest
    machine: Machine
    #: The output folder. It exists only if the run executes tests.
    output: Path
    #: Everything on this stack is closed when the run ends.
    resources: ExitStack = field(default_factory=ExitStack)
    #: The run that --compare-with names.
    baseline: Run | None = None
    #: The earlier runs that --rerun-from names.
    rerun: RerunFrom | None = None
    #: More lines for the header.
    notes: list[str] = field(default_factory=list)
    _stacks: "Stacks | None" = None

    @property
    def tree(self) -> Tree:
        return self.subject.tree

    @property
    def slots(self) -> int:
        return max(self.options.slots, 1)

    @cached_property
    def runtime(self) -> Runtime:
        return runtime_for(self.settings, self.tree, self.machine)

    @cached_property
    def gpus(self) -> GpuSupport:
        return gpu_support(self.options, self.tree, self.machine, self.settings)

    @cached_property
    def profilers(self) -> "Installs":
        from rocmtest.profilers.installs import Installs

        options = self.options
        named = [*split_list(options.python_root_dirs), *self.settings.python_hints]
        roots = list(map(options.path, named))
        return Installs(self.subject, self.settings, self.gpus.gpus, roots, options.timeout_scale)

    @cached_property
    def pool(self) -> Pool:
        locks = Locks(self.settings.lock_dir)
        self.resources.callback(locks.close)
        return Pool(
            self.gpus.devices,
            locks,
            slots=self.slots,
            tests_per_gpu=self.options.tests_per_gpu,
            heavy_slots=self.options.heavy_slots,
        )

    @cached_property
    def wrapper(self) -> tuple[str, ...]:
        """Returns the command of --wrapper with a full path, since a test may have its own PATH."""
        if not (words := wrapper_words(self.options.wrapper, self.options.here)):
            return ()
        if not (program := shutil.which(words[0], path=self.settings.search_path())):
            raise SettingError(f"--wrapper names {words[0]}, which is not a program here")
        return os.path.abspath(program), *words[1:]

    @cached_property
    def debugger(self) -> Debugger | None:
        return find_debugger(self.settings, self.tree.platform)

    @property
    def stacks(self) -> "Stacks | None":
        """Returns the collector of stacks, if there is one.

        This is safe to call from any thread.
        """
        if WINDOWS or is_turned_off(self.settings):
            return None
        from rocmtest.engine.stacks import Stacks

        with _STACKS_LOCK:
            self._stacks = self._stacks or Stacks(self.debugger)
        return self._stacks
