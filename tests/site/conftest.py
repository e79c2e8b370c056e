import pytest

from support.node import Node


@pytest.fixture
def node(tmp_path):
    tmp_path.chmod(0o755)
    return Node(tmp_path)
