"""Runs Python tests in workers: processes that are born with their devices and their variables.

A GPU runtime reads its variables once, so a lease cannot be given to a process that already runs.
`workers` gives each test a `seat`, which holds the devices and has one `worker` at a time. pytest's
door supplies the `link` to a worker, and `inside` is the worker's own part.
"""
