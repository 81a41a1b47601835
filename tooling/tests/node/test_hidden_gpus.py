"""What a test's own variables mean for the credit that it gets, and for a Python test itself."""

from ctest.trees import ours, test, tree_of
from support import rocmtest, write_files


def test_a_test_that_hides_its_gpu_has_not_used_it(node):
    hides = test("it", "true", RESOURCE_GROUPS="gpus:1", ENVIRONMENT="CUDA_VISIBLE_DEVICES=-1")
    result = ours(tree_of(node / "tree", hides), "--require=gpu", expect=1).results["it"]
    assert result["outcome"] == "passed" and not result.get("used_gpu")


def test_an_entry_cannot_move_a_python_test_off_its_lease(node):
    tests = """
        import os, pytest
        @pytest.mark.gpu
        def test_it(): assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-3"
    """
    entry = '[[tests]]\nmatch = "test_it"\nenv = {CUDA_VISIBLE_DEVICES = "0"}'
    write_files(node, {"test_it.py": tests, "rocmtest.toml": entry})
    assert "1 passed" in rocmtest("run", "test_it.py", "--gpu-pool=3", cwd=node).stdout
