"""Installs the stand-in profiler, and stand-ins for workloads and for a machine with an AMD GPU."""

import shutil
from dataclasses import replace
from pathlib import Path

from rocmtest.profilers.installation import ROCPROFSYS
from rocmtest.profilers.workloads import CLOSING_LINE
from rocmtest.system.gpu import Platform
from support import write_files

#: Runs its arguments as shell commands.
WORKLOAD = f"""#!/bin/sh
for command do eval "$command"; done
echo {CLOSING_LINE}
"""
FOREIGN_WORKLOAD = WORKLOAD.replace(CLOSING_LINE, "all done")
ROCMINFO = """#!/bin/sh
cat <<END
*******
Agent 1
*******
  Name:                    {arch}
  Marketing Name:          A stand-in
  Device Type:             GPU
END
"""


def install(prefix, tools=ROCPROFSYS.tools):
    """Files put into `prefix/prepared` become the output of every run."""
    write_files(prefix, {"settings": "ROCPROFSYS_USE_ROCPD", "prepared/metadata.json": "{}"})
    (prefix / "bin").mkdir(exist_ok=True)
    for tool in tools:
        shutil.copy(Path(__file__).with_name("stand_in_profiler.sh"), prefix / "bin" / tool)
    return prefix


def add_amd_gpu(rocm, tree, arch="gfx942"):
    write_files(rocm, {"bin/rocminfo": ROCMINFO.format(arch=arch)})
    replace(tree, platform=Platform.AMD, archs=(arch,)).save()
