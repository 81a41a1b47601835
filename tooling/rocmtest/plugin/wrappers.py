"""The commands that go before a test's programs: the config file's, then --wrapper's."""

import os
import shutil

import pytest

from rocmtest.config.rules import wrapper_words
from rocmtest.plugin.context import context_of

#: On a test that an entry of the config file gives one.
OWN = pytest.StashKey[tuple[str, ...]]()
_FOR_ALL = pytest.StashKey[tuple[str, ...]]()


def wrapper_for_all(config: pytest.Config) -> tuple[str, ...]:
    if _FOR_ALL not in config.stash:
        if words := wrapper_words(config.option.rocmtest_wrapper, config.invocation_params.dir):
            # By its path, since some tests run with a PATH of their own.
            program = shutil.which(words[0], path=context_of(config).settings.search_path())
            if not program:
                raise pytest.UsageError(f"--wrapper names {words[0]}, which is not a program here")
            words = (os.path.abspath(program), *words[1:])
        config.stash[_FOR_ALL] = words
    return config.stash[_FOR_ALL]


def wrapper_of(item: pytest.Item) -> tuple[str, ...]:
    return (*item.stash.get(OWN, ()), *wrapper_for_all(item.config))
