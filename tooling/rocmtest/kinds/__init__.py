"""The kinds of native test."""
