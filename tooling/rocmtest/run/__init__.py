"""A run of tests of any kind, with all of its rules. Nothing here imports pytest.

Start reading at `stages`, which puts the parts in order. A door is a way into the run: `direct` is
the door for runs of only native tests, and the package `plugin` is pytest's door.

A native test is a program that rocmtest starts itself, as opposed to a Python test. Its kind, such
as CTest or GoogleTest, finds and judges it. Its id starts with the kind's anchor, a file name such
as test_ctest.py. A lease is the set of slots, GPUs and locks that a test holds while it runs.
"""
