"""The history of extended tests: its records, its store, and the API that shares it."""
