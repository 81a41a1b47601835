"""The history of benchmark scores and its server. `nights/` has the history of tests."""
