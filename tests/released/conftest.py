import pytest

from support.released import RELEASES


@pytest.fixture(scope="module", params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def samples(request):
    """The folder of one release."""
    return request.param
