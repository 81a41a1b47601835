"""The anchor of HIT tests."""

from rocmtest.plugin.native import NativeTests


class HitTests(NativeTests):
    def __init__(self) -> None:
        super().__init__("hit")
