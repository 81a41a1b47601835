"""The manual's lists and links against the product."""

import re
import shlex

import click
import pytest

from manual.pages import blocks, page
from rocmtest.cli._commands import cli
from rocmtest.run.option_table import our_options
from support import REPOSITORY, rocmtest, run

PAGES = [*REPOSITORY.glob("*.md"), *sorted(REPOSITORY.glob("docs/**/*.md"))]
OPTION = r"--[a-z][a-z0-9-]+"


def commands(group=cli, path=()):
    found = {}
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            found |= commands(command, (*path, name))
        else:
            options = [p for p in command.params if isinstance(p, click.Option)]
            found[" ".join((*path, name))] = {option.opts[0] for option in options}
    return found


def reference_rows(heading):
    section = page("reference.md").split(f"## {heading}\n")[1].split("\n## ")[0]
    return [line.split("|")[1:] for line in section.splitlines() if line.startswith("| `")]


@pytest.fixture(scope="module")
def run_help():
    return rocmtest("run", "--help").stdout + rocmtest("run", "--pytest-help").stdout


def test_the_reference_has_exactly_the_commands_and_their_options():
    rows = reference_rows("Commands")
    listed = {row[0].strip(" `"): set(re.findall(r"`(-[^`]+)`", row[1])) for row in rows}
    assert listed == commands()


def test_the_reference_has_exactly_the_options_of_a_run(run_help):
    rows = reference_rows("Options of a run")
    listed = {option for row in rows for option in re.findall(OPTION, row[0])}
    of_traces = {f"--{format}-input" for format in ("json", "csv", "otf2", "pftrace")}
    assert (
        listed - of_traces
        == {flag for flag, _ in our_options()}
        < set(re.findall(OPTION, run_help))
    )


def test_every_command_shown_exists_with_its_options(run_help):
    known = commands() | {"run": set(re.findall(OPTION, run_help))}
    known["ctest"] = known["run"] | set(re.findall(OPTION, run("ctest", "--help").stdout))
    scripts = "".join(block for path in PAGES for block in blocks(path.read_text(), "sh"))
    lines = re.findall(r"\brocmtest ([^&)\n]+)", scripts.replace("\\\n", ""))
    assert len(lines) > 20
    for words in (shlex.split(line, comments=True) for line in lines):
        name = words[0] if words[0] in known else " ".join(words[:2])
        used = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert used <= known[name], words


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
