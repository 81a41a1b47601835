"""Keeps the known failures in rocmtest.toml in step with what runs have shown."""
