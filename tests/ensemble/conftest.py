import pytest

from emoray.tasks import TASKS
from tests.ensemble.synthetic import held_out


@pytest.fixture(params=TASKS, scope="session")
def task(request):
    return TASKS[request.param]


@pytest.fixture(scope="session")
def rows(task):
    """Shared, so that each combiner is fitted once for all tests."""
    return held_out(task)
