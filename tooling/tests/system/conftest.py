import pytest

from rocmtest.config.settings import Settings
from rocmtest.system import detect as detection
from support import write_files


@pytest.fixture
def machine(tmp_path):
    def detect(files, thorough=False, **variables):
        write_files(tmp_path, files)
        settings = Settings.read(
            {"PATH": f"{tmp_path}/bin", "ROCM_PATH": str(tmp_path), **variables}
        )
        return detection.detect(settings, thorough=thorough, root=tmp_path)

    return detect
