import pytest

from tests.shipping.release import Release, User


@pytest.fixture
def release(tmp_path):
    with Release(tmp_path / "release") as release:
        yield release


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)
