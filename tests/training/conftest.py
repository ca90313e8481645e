import pytest

from tests.training.fitting import process_group


@pytest.fixture(scope="session")
def one_rank(tmp_path_factory):
    """Make this process a group of one. DeepSpeed remembers its first group, so there is only one."""
    with process_group(tmp_path_factory.mktemp("rank")):
        yield
