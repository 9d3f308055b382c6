import pytest

from tenfold.runtime.collectives import groups
from tenfold.runtime.contexts.context import DEFAULT


@pytest.fixture
def three_cpus():
    DEFAULT.configure(cpu_devices=3)
    yield
    DEFAULT.configure(cpu_devices=1)
    groups._by_context.pop(DEFAULT, None)
