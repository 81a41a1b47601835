"""The tests of the trees that --ctest names, or else those of `add_test` in our own tree."""

from rocmtest.plugin.native import NativeTests

ctest_tests = NativeTests("ctest")
