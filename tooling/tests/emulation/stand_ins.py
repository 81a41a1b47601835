"""Stand-ins for the emulator's launchers."""

from support import run

ROCJITSU = """#!/bin/sh
[ "$1" = --version ] && echo rocjitsu 0.2.0 && exit
mkdir -p "$ROCJITSU_RUNTIME_DIR" && echo "$2" >"$ROCJITSU_RUNTIME_DIR/config_path"
shift 3
LD_PRELOAD=${0%/bin/*}/lib/librocjitsu.so exec "$@"
"""
# The real one also starts the program with none of its caller's variables.
MIRAGE = """#!/bin/sh
[ "$1 $4" = 'run --profile' ] && [ "$5" = mi300x ] || exit 2
shift 6
home=${0%/bin/*} session=$MIRAGE_RUNTIME/session
mkdir -p "$session" && echo "$home/share/rocjitsu/configs/gfx942_kmd.json" >"$session/config_path"
env -i LD_PRELOAD="$home/lib/librocjitsu.so" ROCJITSU_RUNTIME_DIR="$session" HSA_ENABLE_SDMA=1 "$@"
rm -r "$session"
"""
SEES = "cat /sys/class/kfd/kfd/topology/nodes/{}/properties | grep -q 'gfx_target_version 90402'"
ON_A_GPU = {"RESOURCE_GROUPS": "1,gpus:1"}


def inside(rocm, *arguments, **options):
    config = rocm / "share/rocjitsu/configs/gfx942_kmd.json"
    env = {"ROCJITSU_RUNTIME_DIR": rocm / "runtime"}
    return run(rocm / "bin/rocjitsu", "--config", config, "--", *arguments, env=env, **options)
