"""`misbehaving.py HOW TOOL ARGS...` runs a real tool of rocprofiler-systems, with a fault added."""

import os
import subprocess
import sys
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

how, *command = sys.argv[1:]
env = dict(os.environ)
if how == "ignores-limits":
    env.pop("ROCPROFSYS_SAMPLING_DURATION", None)
    env.pop("ROCPROFSYS_USE_TEMPORARY_FILES", None)
elif how == "takes-no-sample":
    env |= {f"ROCPROFSYS_SAMPLING_{timer}_DELAY": "1000" for timer in ("CPUTIME", "REALTIME")}
elif how == "does-not-profile" and "--" in command and "-o" not in command:
    command = command[command.index("--") + 1 :]

status = subprocess.run(command, env=env).returncode
if how == "loses-packets":
    rank = env.get("OMPI_COMM_WORLD_RANK")
    for path in Path().rglob(f"*-{rank}.proto" if rank else "*.proto"):
        packets = Trace.FromString(path.read_bytes()).packet
        path.write_bytes(Trace(packet=packets[: len(packets) * 9 // 10]).SerializeToString())
if status < 0:
    os.kill(os.getpid(), -status)
sys.exit(status)
