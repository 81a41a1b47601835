"""Configuration as people save it gives its values or a message, and a bomb is refused."""

import json

import pytest
from click.testing import CliRunner

from benchmarks.mutation import mutations
from rocmtest.bench.config import load_config
from rocmtest.cli._commands import cli
from rocmtest.config.fields import FieldError
from rocmtest.config.limits import read_json
from rocmtest.config.rules import read_rules
from rocmtest.config.settings import Settings
from rocmtest.config.yaml_file import read_yaml
from rocmtest.distribute.durations import read_durations
from rocmtest.errors import RocmtestError

YAML = "# Réglages\nConfig:\n  Verdict:\n    ThresholdPercent: 7\n"
TOML = '# Réglages\n[[tests]]\nmatch = "*a.b"\ngpus = 2\n'


@pytest.fixture
def saved(pytester):
    """Into the current folder, which is empty."""

    def save(name, data):
        (pytester.path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return pytester.path / name

    return save


def doubling(first, form, times):
    return "\n".join(
        [
            f"a0: &a0 {first}",
            *(f"a{n + 1}: &a{n + 1} " + form.replace("*", f"*a{n}") for n in range(times)),
        ]
    )


YAML_BOMBS = {
    "lists": (doubling("[x]", "[*, *]", 20), "over 100,000 values"),
    "merges": (doubling("{x: 1}", "{<<: [*, *]}", 20), "over 100,000 values"),
    "keys": (doubling("[x]", "{? [*, *] : 1}", 16), "over 100,000 values"),
    "text": (doubling("x" * 9999, "[*, *]", 10), "4 MiB"),
    "own alias": ("a: 1\nb: &b {c: [*b]}", r"line 2: the alias \*b is inside"),
    "own merge": ("a: &a {<<: *a}", r"the alias \*a is inside"),
    "chain": (doubling("[]", "[*]", 60), "over 50 levels"),
    "brackets": ("[" * 99_999, "over 50 levels"),
    "dashes": ("- " * 99_999, "over 50 levels"),
}


@pytest.mark.parametrize("name", YAML_BOMBS)
def test_yaml_past_its_limits(saved, name):
    text, message = YAML_BOMBS[name]
    with pytest.raises(FieldError, match=message):
        load_config(Settings.read({}), saved("config.yml", text))


def test_anchors_aliases_and_merges():
    text = b"deep: {a: &a {<<: &base {x: 1, y: 2}, y: 3}}\nb: {<<: [*a, *base], z: *base}"
    base, a = {"x": 1, "y": 2}, {"x": 1, "y": 3}
    assert read_yaml(text, "") == {"deep": {"a": a}, "b": {**a, "z": base}}
    shared = {f"k{n}": n for n in range(20)}
    many = f"- &a {json.dumps(shared)}\n" + "- {<<: *a, name: x}\n" * 2000
    assert read_yaml(many.encode(), "")[-1] == {**shared, "name": "x"}


def test_numbers_stay_as_they_were_typed():
    words = ["010", "1.10", "1:30", "0x10", "2026-01-02", "=", "1e3"]
    assert read_yaml(f"[5, 0.5, {', '.join(words)}]".encode(), "") == [5, 0.5, *words]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_default_file_as_editors_save_it(saved, encoding, newline):
    saved("config.yml", YAML.replace("\n", newline).encode(encoding))
    assert load_config(Settings.read({})).rule.threshold == 7
    path = saved("rocmtest.toml", TOML.replace("\n", newline).encode(encoding.replace("16", "8")))
    assert [(rule.match, rule.gpus) for rule in read_rules(path)] == [(("*a.b",), 2)]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-le", "utf-16-be", "utf-32"])
def test_other_encodings_get_a_remedy(saved, encoding):
    saved("config.yml", YAML.encode(encoding))
    with pytest.raises(RocmtestError, match=r"config\.yml .* save it as UTF-8"):
        load_config(Settings.read({}))
    with pytest.raises(RocmtestError, match=r"rocmtest\.toml: .* save it as UTF-8"):
        read_rules(saved("rocmtest.toml", TOML.encode(encoding)))


def test_a_cause_that_cannot_be_seen_is_named(saved):
    with pytest.raises(RocmtestError, match=r"line 2.*no-break spaces"):
        read_yaml("a:\xa01\nb: 2".encode(), "it")
    with pytest.raises(RocmtestError, match=r"line 4.*no-break spaces"):
        read_rules(saved("rocmtest.toml", TOML.replace("= 2", "=\xa02")))


def test_a_default_file_that_is_not_used_is_named(saved, run_suite, pytester):
    saved("config.yml", YAML.lower())
    said = CliRunner().invoke(cli, ["matrix"])
    assert said.exit_code == 0 and "config.yml is not used" in said.stderr
    pytester.makepyfile(test_a="def test_a(): pass")
    run_suite("--extended", "-q").stdout.fnmatch_lines(["*config.yml is not used*"])


def test_a_default_file_that_is_a_broken_link(pytester):
    (pytester.path / "config.yml").symlink_to("gone.yml")
    with pytest.raises(FieldError, match=r"cannot read .*config\.yml"):
        load_config(Settings.read({}))


TOML_BOMBS = {
    "arrays": "a = " + "[" * 99_999,
    "closed arrays": "a = " + "[" * 51 + "]" * 51,
    "tables": "a = " + "{a = " * 9999,
    "key": "a" + ".a" * 3000 + " = 1",
    "quoted key": "[a" + """ . 'a'."\\"" """ * 3000 + "]",
}


@pytest.mark.parametrize("name", TOML_BOMBS)
def test_toml_past_its_limits(saved, name):
    with pytest.raises(RocmtestError, match="over 50 levels"):
        read_rules(saved("rocmtest.toml", TOML_BOMBS[name]))


def test_toml_that_is_too_large(saved):
    with pytest.raises(RocmtestError, match="over 1 MiB"):
        read_rules(saved("rocmtest.toml", "#" * 2**20 + "\n"))


def test_the_deepest_json():
    assert read_json(b"[" * 50 + b"]" * 50, "it")
    with pytest.raises(FieldError, match="over 50 levels"):
        read_json(b"[" * 51 + b"]" * 51, "it")


@pytest.mark.parametrize(
    "seconds", ["NaN", "1e999", "9" * 400, "[" * 900 + "]" * 900, "[" * 99_999], ids=len
)
def test_durations_that_cannot_be_true(saved, seconds):
    with pytest.raises(RocmtestError, match=r"times\.json is"):
        read_durations(saved("times.json", f'{{"format": 1, "seconds": {{"a": {seconds}}}}}'))


@pytest.mark.parametrize(
    ("read", "sample"),
    [
        (lambda path: load_config(Settings.read({}), path), YAML + "  Runners: {a: &a {}, b: *a}"),
        (read_rules, TOML + 'timeout = 1.5\nwrapper = "env A=1"\n'),
        (read_durations, '{"format": 1, "seconds": {"a": 1.5}}'),
    ],
    ids=["config.yml", "rocmtest.toml", "durations"],
)
def test_damage_gives_only_our_own_errors(saved, read, sample):
    refused = 0
    for text in mutations([sample], 1, 200):
        try:
            read(saved("file", text))
        except RocmtestError:
            refused += 1
    assert 0 < refused < 200
