"""Ships a CTest tree or a pytest suite in a prefix or a single file, and runs it from there.

Installing may be done by CMake with a bare Python, so this uses only the standard library.
"""
