"""A warning of any class reaches the summary from a worker, and harms nothing."""

SOURCE = """
import warnings

class OfTheModule(UserWarning):
    def __init__(self, device):
        super().__init__(f"device {device.index} is slow")

def test_class_of_the_module():
    warnings.warn(OfTheModule(type("Device", (), {"index": 7})))

def test_class_of_a_function():
    class OfAFunction(UserWarning): pass
    warnings.warn("no name leads here", OfAFunction)

def test_built_in_class():
    warnings.warn("as usual", RuntimeWarning)
"""


def test_warnings_are_shown_without_importing_their_modules(suite):
    ran = suite(SOURCE, "--gpu-pool=0", "--gpus=1")
    assert list(ran.outcomes.values()) == ["passed"] * 3
    assert "OfTheModule: device 7 is slow" in ran.said
    assert "OfAFunction: no name leads here" in ran.said
    assert "RuntimeWarning: as usual" in ran.said
    assert [each["devices"] for each in ran.opened] == [["0"]]
