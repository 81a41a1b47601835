"""HIT: build and test directives in the comments of test sources.

CMake and CTest run this with a bare Python, so it imports only the standard library.
"""
