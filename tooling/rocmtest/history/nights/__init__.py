"""The history of tests, which records how each test ended in each run.

A "night" is the results of one run or one shard. A "place" is an architecture and an OS. A run is
"aside" if it tested a pull request or another branch, and then does not count by default.
"""
