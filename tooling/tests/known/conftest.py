import pytest
from click.testing import CliRunner

from rocmtest.cli._commands import cli


@pytest.fixture
def known(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*words, expect=0):
        result = CliRunner().invoke(cli, ["known", *map(str, words)], catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result.output

    return invoke
