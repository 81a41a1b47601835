"""What host's hipcc tells the user, and the files that it writes."""

import re

import pytest

from hostcc.hipcc import call, hipcc_in

HEADER = "#include <hip/hip_runtime.h>\n"


@pytest.fixture(scope="module")
def hipcc(tmp_path_factory):
    return hipcc_in(tmp_path_factory.mktemp("hip"))


def errors(hipcc, folder, text, *flags):
    (folder / "mine.hip").write_text(text)
    result = call(hipcc, "-c", "mine.hip", *flags, cwd=folder)
    assert result.returncode == 1
    assert not (folder / "mine.o").exists()
    return result.stderr


def test_messages_keep_the_file_and_the_line(hipcc, tmp_path):
    (tmp_path / "kernel.h").write_text(
        "__global__ void k(int) {\n  extern __shared__\n    int s[];\n  s[0] = first;\n}\n"
    )
    text = '#include "kernel.h"\nvoid f() {\n  k<<<1,\n      1>>>(\n    2);\n  second();\n}\n'
    said = errors(hipcc, tmp_path, HEADER + text)
    assert re.findall(r"(?m)^(\S+:\d+):\d+: error", said) == ["kernel.h:4", "mine.hip:7"]


def test_what_is_out_of_scope_says_so(hipcc, tmp_path):
    text = "hipTextureObject_t a;\nhiprtcProgram b;\nhipGraph_t c;\nhipIpcMemHandle_t d;\n"
    said = errors(hipcc, tmp_path, HEADER + text)
    found = re.findall(r"(?m)^mine.hip:(\d):\d+: error: (\w+).* out of scope", said)
    assert found == [("2", "textures"), ("3", "modules"), ("4", "graphs"), ("5", "IPC")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('__device__ void f() { asm("v_mov_b32 v0, 1"); }', "GPU assembly is out of scope"),
        ('__global__ void f() { asm("mov.u32 %r1, 1;"); }', "GPU assembly is out of scope"),
        ("__device__ void f() { __builtin_amdgcn_s_sleep(1); }", "__builtin_amdgcn_s_sleep, a GPU"),
        ("void f() { k<<<1, 1>>(); }", "expected >>> and the kernel's arguments"),
        ("void f() { <<<1, 1>>>(); }", "expected a kernel before <<<"),
    ],
)
def test_refused_code_is_pointed_at(hipcc, tmp_path, line, message):
    assert errors(hipcc, tmp_path, f"\n\n{line}\n").startswith(f"mine.hip:3: error: {message}")


def test_code_object_is_refused(hipcc, tmp_path):
    assert "--genco: modules are out of scope" in errors(hipcc, tmp_path, "", "--genco")


def test_rewritten_source_gives_its_object_and_dependencies(hipcc, tmp_path):
    (tmp_path / "my header.h").write_text("__global__ void k() {}\n")
    (tmp_path / "api.cu").write_text(HEADER + '#include "my header.h"\nvoid f() { k<<<1, 1>>>(); }')
    result = call(
        hipcc, "--offload-arch=gfx90a", "-std=c++11", "-MMD", "-c", "api.cu", cwd=tmp_path
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "api.o").is_file()
    rule = (tmp_path / "api.d").read_text()
    assert rule.startswith("api.o: api.cu") and r"my\ header.h" in rule


@pytest.mark.parametrize(
    ("source", "flags"),
    [("plain.c", []), ("plain.cpp", ["-flto"]), ("plain.cpp", ["-shared", "-fPIC"])],
)
def test_stripped_output_is_marked_as_built_for_host(hipcc, tmp_path, source, flags):
    (tmp_path / source).write_text("int main(void) { return 0; }\n")
    result = call(hipcc, source, *flags, "-s", "-Wl,--gc-sections", "-o", "out", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    section = call("readelf", "--string-dump=.rocmtest.host", tmp_path / "out")
    assert "rocmtest-host-runtime" in section.stdout
