import pytest

from tests.support.network import enter_loopback_namespace


def pytest_configure():
    enter_loopback_namespace()


@pytest.fixture
def pacs():
    from tests.support.pacs import Pacs

    with Pacs() as running:
        yield running


@pytest.fixture(scope="session")
def pipeline():
    """The shipped networks, loaded once."""
    from dicomnode.inference.runner import choose_processor
    from dicomnode.pipeline import Pipeline

    return Pipeline(choose_processor("cpu"))
