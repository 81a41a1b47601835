"""Builds the runtime of `--sanitize gpu` on host, and gives the flags that use it."""

import re
import zlib
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed
from rocmtest.hostcc.command import SANITIZE_GPU
from rocmtest.workspace import sources
from rocmtest.workspace.compilers import Wanted
from rocmtest.workspace.tree import WorkspaceError

_HEADERS = sources.INCLUDE / "host"
_RUNTIME = _HEADERS / "sanitizer/runtime.cpp"
_SECONDS = 600
# Reports follow frame pointers. Copies stay calls, since the compiler's own would go unchecked.
_COMPILING = [
    *(SANITIZE_GPU, "-U_FORTIFY_SOURCE", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"),
    *(f"-fno-builtin-{name}" for name in ("memcpy", "memmove", "memset", "memcmp")),
]
# If code from two lines were merged, a report could name the wrong one.
_GCC = [
    *("--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0"),
    *("-fno-ipa-icf", "-fno-crossjumping", "-fno-tree-tail-merge", "-Wno-tsan"),
    "-U__SANITIZE_THREAD__",
]
_CLANG = [
    *("-mllvm", "-tsan-distinguish-volatile", "-mllvm", "-tsan-instrument-read-before-write"),
    *("-fno-sanitize-thread-func-entry-exit", "-fno-sanitize-link-runtime", "-gdwarf-4"),
    "-Wno-unused-command-line-argument",
]


def gpu_sanitizer_flags(folder: Path, wanted: Wanted, settings: Settings) -> list[str]:
    """Builds the runtime in `folder`, and returns the flags that link it into every program."""
    version = _run([*wanted.cxx, "--version"], settings)
    has_ubsan, is_clang = "undefined" in wanted.sanitizers, "clang" in version
    if has_ubsan and is_clang:
        raise WorkspaceError("with Clang, the sanitizers undefined and gpu cannot be combined")
    by_type = "" if has_ubsan else f",alignment,{'array-bounds' if is_clang else 'bounds'}"
    if is_clang:
        compiling = [f"-fsanitize=thread{by_type}", *_CLANG]
    else:
        # GCC's driver would link the sanitizers' own libraries if it saw the option.
        specs = folder / "gpu-sanitizer.specs"
        write_if_changed(specs, f"*cc1plus:\n+ -fsanitize=thread{by_type}\n\n")
        compiling = [f"-specs={specs}", *_GCC]
    command = [*wanted.cxx, "-std=c++17", "-O2", "-fPIC", "-fno-lto", "-w", SANITIZE_GPU]
    command += ["-fno-tree-vectorize", "-fno-stack-protector"]
    command += ["-DHIP_HOST_WITH_UBSAN"] if has_ubsan else []
    runtime = _built_runtime(folder, command, version, settings)
    # The report of leaks comes at the very end, so no library may be unloaded before.
    linking = ["-Xlinker", str(runtime), "-Wl,-z,nodelete", f"-Wl,{','.join(_wraps())}"]
    return [*_COMPILING, *compiling, *linking]


def _built_runtime(folder: Path, command: list[str], version: str, settings: Settings) -> Path:
    """The runtime's name changes with its sources. That changes hipcc, so all programs rebuild."""
    code = b"".join(map(Path.read_bytes, sorted([_RUNTIME, *_HEADERS.rglob("*.h")])))
    digest = zlib.crc32(ascii((command, version)).encode() + code)
    runtime = folder / f"gpu-sanitizer-{digest:08x}.o"
    if not runtime.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob("gpu-sanitizer-*"):
            old.unlink()
        unfinished = runtime.with_suffix(".part")
        _run([*command, "-c", str(_RUNTIME), "-o", str(unfinished)], settings)
        unfinished.rename(runtime)
    return runtime


def _wraps() -> list[str]:
    text = (_RUNTIME.parent / "library_calls.h").read_text(encoding="utf-8")
    names = re.findall(r"(?m)(?:__wrap_|^HIP_HOST_\w*ALLOCATOR\()(\w+)", text)
    return [f"--wrap={name}" for name in sorted(set(names))]


def _run(command: list[str], settings: Settings) -> str:
    finished, said = process.capture(command, timeout=_SECONDS, env=settings.environ)
    if not finished.ok:
        raise WorkspaceError(
            f"the gpu sanitizer could not be built; {command[0]} {finished.ending}:\n"
            f"{said.strip()[-4000:]}"
        )
    return said
