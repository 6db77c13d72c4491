import pytest

from tests.support.scanning import Rig


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.close()


@pytest.fixture(scope="module")
def module_rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("scan"))
    yield rig
    rig.close()
