"""Fixtures of your own go here."""

# So that plain `pytest` works in the project's folder too, where it does not read pytest.ini.
pytest_plugins = ["rocmtest.plugin"]
