"""Every case of the tree's Catch2 programs, or of those that --catch2 names."""

from rocmtest.plugin.native import NativeTests

catch2_programs = NativeTests("catch2")
