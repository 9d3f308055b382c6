import pytest

import tenfold


@pytest.fixture(params=["tenfold", "tensorflow"])
def either(request, tensorflow):
    return tenfold if request.param == "tenfold" else tensorflow
