"""Work that is shared among threads gives what one thread gives."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tenfold as tf
from tenfold.compiler import sharing


@pytest.fixture(autouse=True)
def _three_helpers_for_little_work(monkeypatch):
    with ThreadPoolExecutor(3) as pool:
        monkeypatch.setattr(sharing, "_pool", lambda: (pool, 3))
        monkeypatch.setattr(sharing, "_SHARE", 8)
        yield


def test_the_parts_cover_the_batch_in_order():
    parts = sharing.in_parts(lambda x, places: (x.tolist(), places), np.arange(101), range(101))
    assert len(parts) > 4 and all(items == list(places) for items, places in parts)
    assert [item for items, _ in parts for item in items] == list(range(101))


def test_an_error_in_any_part_is_raised():
    for bad in 0, 50, 100:
        with pytest.raises(ZeroDivisionError):
            sharing.in_parts(lambda x: [1 / n for n in x.tolist()], np.arange(101) - bad)


def test_ops_do_not_depend_on_their_parts(mode, monkeypatch):
    x = np.random.default_rng(0).normal(size=(9, 4, 4))

    def results():
        samples = tf.random.stateless_poisson([7, 3], [1, 2], [0.5, 4.0, 40.0])
        ordered, spectra = tf.argsort(x.reshape(9, 16)), tf.signal.rfft(x)
        return [y.numpy() for y in (samples, ordered, spectra, tf.linalg.inv(x), tf.sin(x))]

    shared = results()
    monkeypatch.setattr(sharing, "_pool", lambda: (None, 0))
    np.testing.assert_equal(shared, results())
