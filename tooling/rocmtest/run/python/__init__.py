"""Runs Python tests in workers, which are started with the devices and variables they need.

A GPU runtime reads its variables only once, so a running process cannot be given a lease. `workers`
assigns each test to a `seat`, which holds the devices and has one `worker` at a time. pytest's door
supplies the `link` to a worker, and `inside` is the code that runs in the worker.
"""
