import pytest

from tests.fake_model import FakeModel


@pytest.fixture
def model():
    with FakeModel() as model:
        yield model
