"""The history of tests: how each one ended in each run, and the questions that this answers."""
