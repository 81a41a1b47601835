"""Runs one HIT test for CTest.

All that it needs is on the command line, so its cost does not grow with the tree. The judge and
the model are imported only for a test that did not plainly pass.
"""

import os
import sys
from collections.abc import Sequence

from rocmtest import process
from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.hip_skip import line_about_too_few_gpus, reason_for_skip
from rocmtest.kinds.hit.launch import TIMEOUT_SECONDS, data_in, launch, printed_passed

#: A test exits with this status to tell CTest that it skipped.
CTEST_SKIP = 77


def run(words: Sequence[str]) -> int:
    """`words` are from `Catalog.ctest_words`. Returns the exit status."""
    build_root, failures, steps, hip_path, executable, *args = (word[1:] for word in words)
    program = os.path.join(build_root, executable)
    if not os.path.isfile(program) or any(os.path.exists(f"{failures}/{s}") for s in steps.split()):
        from rocmtest.kinds.hit.verdict import build_failure

        if verdict := build_failure(build_root, executable, failures, steps.split()):
            print(f"failed: {verdict.reason}")
            return 1
    with scratch_sandbox(os.environ, timeout=TIMEOUT_SECONDS) as sandbox:
        finished = launch(sandbox, program, args, data_in(build_root), hip_path)
        print(finished.log.excerpt())
        skips = reason_for_skip(finished.log) or line_about_too_few_gpus(finished.log)
        if finished.ok and printed_passed(finished) and not skips:
            return 0
        from rocmtest.kinds.hit.verdict import judge
        from rocmtest.model import Outcome

        verdict = judge(finished)
    print(f"$ {finished.command_line}\n{verdict.outcome.value}: {verdict.reason}")
    return CTEST_SKIP if verdict.outcome is Outcome.SKIPPED else 1


def main() -> None:
    process.interrupt_on_termination()
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except (RocmtestError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    os._exit(status)  # Python's orderly exit would add a tenth to the cost.
