"""Every case of the tree's GoogleTest programs, or of those that --gtest names."""

from rocmtest.plugin.gtest import GTestPrograms

gtest_programs = GTestPrograms()
