"""Decides which directives a configuration excludes."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocmtest.kinds.hit.directives import Directive
from rocmtest.kinds.hit.scan import HitError, SourceFile
from rocmtest.system.gpu import Platform
from rocmtest.workspace.platforms import TARGETS, platform_named

OLD_NAMES = {str(platform): row.old_names for platform, row in TARGETS.items() if row.old_names}
RUNTIMES = ("HCC", "ROCclr", "CUDA", "rocclr", "cuda")
COMPILERS = ("hcc", "clang", "nvcc")
LIB_TYPES = ("shared", "static")
_USUAL_RUNTIME_AND_COMPILER = {
    "hcc": ("HCC", "hcc"),
    "rocclr": ("ROCclr", "clang"),
    "nvcc": ("CUDA", "hcc"),
    "amd": ("rocclr", "clang"),
    "nvidia": ("cuda", "nvcc"),
}
_OLD_RUNTIME_SPELLING = {"rocclr": "ROCclr", "cuda": "CUDA"}
_FIRST_DIALECT = ("RUN", "RUN_NAMED", "CMAKECMD")


@dataclass(frozen=True)
class Selection:
    name: str
    platform: Platform
    runtime: str
    compiler: str
    lib_type: str

    @classmethod
    def of(
        cls,
        name: str,
        runtime: str | None = None,
        compiler: str | None = None,
        lib_type: str | None = None,
    ) -> "Selection":
        platform = platform_named(name)
        for what, value, known in (
            ("runtime", runtime, RUNTIMES),
            ("compiler", compiler, COMPILERS),
            ("library type", lib_type, LIB_TYPES),
        ):
            if value and value not in known:
                raise HitError(f"unknown {what} {value!r}; choose from {', '.join(known)}")
        usual = _USUAL_RUNTIME_AND_COMPILER.get(name, ("", ""))
        return cls(name, platform, runtime or usual[0], compiler or usual[1], lib_type or "shared")

    def excludes(self, directive: Directive, *, old: bool) -> bool:
        """Says whether a clause excludes it. In an `old` file, the platforms' old names count."""
        clauses = directive.clauses
        if not clauses:
            return False
        aliases = OLD_NAMES.get(self.name, ()) if old else ()
        if not {"all", self.name, *aliases}.isdisjoint(clauses.get("EXCLUDE_HIP_PLATFORM", ())):
            return True
        if self.platform is Platform.HOST:
            return False
        if self.lib_type in clauses.get("EXCLUDE_HIP_LIB_TYPE", ()):
            return True
        runtimes = clauses.get("EXCLUDE_HIP_RUNTIME")
        compilers = clauses.get("EXCLUDE_HIP_COMPILER")
        spellings = {self.runtime, _OLD_RUNTIME_SPELLING.get(self.runtime) if aliases else None}
        runtime_matches = not runtimes or not spellings.isdisjoint(runtimes)
        compiler_matches = not compilers or self.compiler in compilers
        return bool(runtimes or compilers) and runtime_matches and compiler_matches

    def compile_options(self, directive: Directive) -> list[str]:
        clauses = ["HIPCC_OPTIONS"]
        if self.platform is Platform.AMD:
            clauses += ["HCC_OPTIONS", "CLANG_OPTIONS"][: 2 if self.compiler == "clang" else 1]
        elif self.platform is Platform.NVIDIA:
            clauses.append("NVCC_OPTIONS")
        return [word for clause in clauses for word in directive.clauses.get(clause, ())]

    def link_options(self, directive: Directive) -> list[str]:
        nvcc = directive.clauses.get("NVCC_OPTIONS", []) if self.platform is Platform.NVIDIA else []
        return nvcc + directive.clauses.get("LINK_OPTIONS", [])


def old_files(files: Sequence[SourceFile]) -> set[str]:
    """Returns the files of the first dialect, or all if no file excludes amd or nvidia."""
    tree_is_old = not any(
        name in OLD_NAMES
        for file in files
        for directive in file.directives
        for name in directive.clauses.get("EXCLUDE_HIP_PLATFORM", ())
    )
    return {
        file.path
        for file in files
        if tree_is_old or any(directive.kind in _FIRST_DIALECT for directive in file.directives)
    }
