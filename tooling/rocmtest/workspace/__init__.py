"""Build trees and install prefixes: finding, configuring, building, installing and packaging.

CMake runs parts of this with a bare Python, so it imports only the standard library.
"""
