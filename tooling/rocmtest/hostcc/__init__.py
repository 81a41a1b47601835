"""The host platform's hipcc: turns what is not C++ in a HIP source into C++, and compiles that.

It works on the preprocessor's output, where headers and macros have been expanded and line markers
tell where each line came from. It starts for every compile, so it imports little.
"""
