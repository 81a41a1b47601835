"""The hipcc of `host`. It rewrites HIP's own syntax as C++, and compiles the result.

It works on the preprocessor's output, in which headers and macros have been expanded and line
markers say where each line came from. It is started for every compilation, so it imports little.
"""
