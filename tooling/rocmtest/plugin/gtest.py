"""The anchor of GoogleTest programs."""

from rocmtest.plugin.native import NativeTests


class GTestPrograms(NativeTests):
    def __init__(self) -> None:
        super().__init__("gtest")
