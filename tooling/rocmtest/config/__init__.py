"""What the user sets: environment variables, rocmtest.toml, and the reader of typed values."""
