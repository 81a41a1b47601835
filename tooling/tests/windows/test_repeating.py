"""What we write for cmd, run by cmd."""

import os
import subprocess

import pytest

from rocmtest.engine.sandbox import Sandbox
from rocmtest.process.replay import command_line, line_to_paste
from support import windows_program, write_files
from windows.machines import IS_WINE

WORDS = [
    *("", "two words", "100%", "%PATH%", "%1", "^", "a^^b", "a&b", "a|b>c<d", "(x)", "!PATH!"),
    *('say "hi"', '"', 'a"&echo>made&"b', "C:\\a b\\", 'back\\"slash', "a=b;c,d", "größe é"),
]
VARIABLES = {"ONE": 'a "b & c" %PATH% ^ !x! ', "TWO": 'größe"&echo>made', "THREE": "a&b %OS% ^"}
SHOW = [word for name in VARIABLES for word in ("variable", name)]


@pytest.fixture
def sandbox(tmp_path):
    folder = tmp_path / "größe & 100% (x)"
    write_files(folder, {"stand-in.exe": windows_program("stand-in.exe").read_bytes()})
    return Sandbox(str(folder / "test"), os.environ, timeout=120)


def in_cmd(line, cwd, **env):
    """With a console of its own, which has a legacy code page."""
    done = subprocess.run(
        f'cmd /d /s /c "{line}"',
        cwd=cwd,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        creationflags=subprocess.CREATE_NO_WINDOW,
    )
    return done.stdout.decode(errors="replace").split("\0")[:-1], done.returncode


def repeated(sandbox, ambient=os.environ, **env):
    script = sandbox.write_repeat_script(ambient)
    assert script.name == "repeat.cmd"
    return in_cmd(".\\repeat.cmd", script.parent, **env)


def test_words_and_variables_come_back_as_they_were(sandbox):
    program = sandbox.folder.parent / "stand-in.exe"
    sandbox.run([program, *SHOW, "echo", *WORDS], env=VARIABLES)
    sandbox.run([program, "variable", "ONE"])
    assert repeated(sandbox) == ([*VARIABLES.values(), *WORDS, "unset"], 7)


def test_a_pass_a_crash_and_a_variable_that_was_taken_away(sandbox):
    sandbox.run(["../stand-in", "variable", "GONE"])
    assert repeated(sandbox, {**os.environ, "GONE": "here"}, GONE="here") == (["unset"], 0)
    sandbox.run(["../stand-in", "crash"])
    assert repeated(sandbox)[1] == 0xC0000005


def test_a_batch_file_comes_back_to_the_script(sandbox):
    write_files(sandbox.folder, {"tool.cmd": b"@..\\stand-in echo %*\r\n"})
    sandbox.run(["./tool", "a b", "a&b"])
    sandbox.run(["../stand-in", "echo", "next"])
    assert repeated(sandbox) == (["a b", "a&b", "next"], 7)


def test_letters_outside_the_legacy_code_page(sandbox):
    sandbox.run(["../stand-in", "echo", "測試"])
    script = sandbox.write_repeat_script(os.environ).read_bytes()
    assert script.index(b"chcp.com 65001") < script.index("測試".encode())
    if IS_WINE:
        pytest.skip("Wine's cmd reads a script in the system's code page, whatever chcp says")
    assert repeated(sandbox) == (["測試"], 7)


def test_a_secret_is_taken_from_the_environment(sandbox):
    sandbox.run(["../stand-in", "echo", "--key=hunter2hunter2"], env={"API_KEY": "hunter2hunter2"})
    assert repeated(sandbox, API_KEY="a&new one") == (["--key=a&new one"], 7)
    assert b"hunter2" not in (sandbox.folder / "repeat.cmd").read_bytes()


def test_no_inherited_value_is_recorded(sandbox, monkeypatch):
    for name in ("AMD_LOGIN", "REGISTRY", "GONE"):
        monkeypatch.setenv(name, f"zq7made-up-{name}")
    ambient = dict(os.environ)
    sandbox = Sandbox(sandbox.path, os.environ, timeout=120)
    monkeypatch.delenv("GONE")
    words = ["../stand-in", "variable", "GONE", "variable", "COPY", "echo", ambient["REGISTRY"]]
    sandbox.run(words, env={"COPY": ambient["AMD_LOGIN"]})
    shown = repeated(sandbox, ambient, AMD_LOGIN="one", REGISTRY="two", GONE="here")
    assert shown == (["unset", "one", "two"], 7)
    assert "zq7" not in command_line(sandbox.finished[0], ambient, brief=True)
    assert b"zq7" not in (sandbox.folder / "repeat.cmd").read_bytes()


def test_a_line_break_is_refused(sandbox):
    sandbox.run(["../stand-in", "echo", "a\necho>made"])
    with pytest.raises(ValueError, match="line break"):
        sandbox.write_repeat_script(os.environ)


def test_the_line_to_paste(sandbox, tmp_path):
    words = [*(word for word in WORDS if word != "%PATH%"), "測試"]
    variables = {name: value.replace("%", "") for name, value in VARIABLES.items()}
    line = line_to_paste(sandbox.folder, variables, ["../stand-in.exe", *SHOW, "echo", *words], {})
    assert in_cmd(line, tmp_path) == ([*variables.values(), *words], 7)


@pytest.mark.skipif(IS_WINE, reason="outside a script, Wine's cmd expands variables too late")
def test_the_name_of_a_variable_stays_text_outside_a_script(sandbox, tmp_path):
    words = ["../stand-in.exe", "variable", "ONE", "echo", "%OS%"]
    line = line_to_paste(sandbox.folder, {"ONE": "%OS%"}, words, {})
    assert in_cmd(line, tmp_path) == (["%OS%", "%OS%"], 7)
    write_files(sandbox.folder, {"tool.cmd": b"@..\\stand-in echo %*\r\n"})
    assert sandbox.run(["./tool", "%OS%"]).log.excerpt() == "%OS%\0"
