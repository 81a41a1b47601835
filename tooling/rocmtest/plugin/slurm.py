"""`--slurm N`: this same run, as N shards of a Slurm job array."""

import pytest

from rocmtest import process
from rocmtest.distribute.durations import remember, write_durations
from rocmtest.distribute.old_reports import junit_path, remove_junit
from rocmtest.distribute.shards import MOST_SHARDS
from rocmtest.errors import RocmtestError
from rocmtest.plugin.context import context_of, run_elsewhere
from rocmtest.plugin.durations import durations_file, known_durations
from rocmtest.plugin.options import refuse_what_needs_linux, words_of
from rocmtest.plugin.output import claim
from rocmtest.plugin.recording.comparison import old_run
from rocmtest.plugin.repeat import REPORT_OPTIONS, SLURM_OPTIONS, invocation, without_options
from rocmtest.reports.journal import JOURNAL
from rocmtest.reports.run_file import RUN_FILE, read_run
from rocmtest.workspace.tree import OUTPUT_FOLDER

_SBATCH_FLAGS = {"partition": "--partition=", "gpus": "--gres=gpu:", "time": "--time="}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rocmtest")
    group.addoption("--slurm", type=int, metavar="N", help="run as N shards of a Slurm job array")
    group.addoption("--slurm-partition", metavar="NAME", help="the partition to submit to")
    group.addoption("--slurm-gpus", metavar="[TYPE:]N", help="GPUs for each shard")
    group.addoption("--slurm-time", metavar="TIME", help="each shard's time limit, as for sbatch")
    group.addoption(
        "--sbatch",
        action="append",
        default=[],
        metavar="OPTIONS",
        help="more for sbatch, as in --sbatch='--account=x --mem=8G'",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    option = config.option
    if option.slurm is None or option.help or option.markers or option.collectonly:
        return None
    refuse_what_needs_linux(config)
    if option.shard is not None:
        raise pytest.UsageError("--slurm does its own sharding; leave out --shard")
    if not 1 <= option.slurm <= MOST_SHARDS:
        raise pytest.UsageError(f"--slurm must be from 1 to {MOST_SHARDS}")
    process.interrupt_on_termination()
    try:
        return _run_on_slurm(config)
    except (RocmtestError, OSError) as error:
        raise pytest.UsageError(str(error)) from error
    except KeyboardInterrupt:
        return pytest.ExitCode.INTERRUPTED


def _run_on_slurm(config: pytest.Config) -> int:
    from rocmtest.distribute.joining import join_runs
    from rocmtest.distribute.slurm import Array

    run_elsewhere(config)
    option, here = config.option, config.invocation_params.dir
    old, environ = old_run(config), context_of(config).settings.environ
    # The usual default may be under /tmp, which the nodes do not share.
    folder = claim(config, default=here / OUTPUT_FOLDER)
    if junit := option.xmlpath and junit_path(option.xmlpath, here):
        remove_junit(junit)
    write_durations(folder / "split-by.json", known_durations(config))
    launcher, arguments = invocation(config)
    command = [*launcher, *without_options(arguments, {*SLURM_OPTIONS, *REPORT_OPTIONS})]
    command.append(f"--durations-file={folder / 'split-by.json'}")
    named = {flag: getattr(option, f"slurm_{name}") for name, flag in _SBATCH_FLAGS.items()}
    sbatch = [flag + value for flag, value in named.items() if value]
    sbatch += [word for words in option.sbatch for word in words_of("--sbatch", words)]
    array = Array(command, option.slurm, folder, here, sbatch, environ)

    def say(line: str) -> None:
        print(line, flush=True)

    lost = array.run(say)
    shards = map(array.shard_folder, range(1, option.slurm + 1))
    found = [each for each in shards if (each / RUN_FILE).is_file() or (each / JOURNAL).is_file()]
    status = join_runs(found, folder, say, lost=lost, junit_path=junit, old=old, environ=environ)
    if (folder / RUN_FILE).is_file():
        remember(durations_file(config), read_run(folder / RUN_FILE).results)
    return status
