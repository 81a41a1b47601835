"""The tests of any CTest tree, run with the verdicts that CTest would give."""
