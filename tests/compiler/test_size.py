"""The generated code grows in step with the program, and shared work is done once."""

import numpy as np
import pytest

from tenfold import prims as p
from tenfold.compiler.cpu.backend import CpuBackend
from tenfold.ops import _philox
from tests.compiler.programs import check_program, traced

X = np.arange(60, dtype=np.float32).reshape(6, 10) % 5


class Recording(CpuBackend):
    def source(self, regions):
        self.made = super().source(regions)
        return self.made


def source_of(function, x):
    backend = Recording(timed=True)
    check_program(backend, traced(function, x), [x])
    return backend.made


def repeated(step, x, count):
    for number in range(count):
        x = step(x, number)
    return x


def regrouped(x, number):
    shape = [(4, 3, 5), (6, 10), (5, 2, 6)][number % 3]
    return p.move_axis(p.reshape(x, shape), 0, -1)


def chase(x, count):
    table = p.convert(x, "i4")
    return repeated(lambda y, _: p.gather(table[0], y), table, count)


FAMILIES = {
    "chain": lambda x, n: repeated(lambda y, _: x - y, x, 10 * n),
    "epilogue": lambda x, n: repeated(lambda y, _: x - y, p.matmul(x[:, :6], x), 10 * n),
    "sliced-squares": lambda x, n: repeated(lambda y, _: p.maximum(y, y), x, n)[::2],
    "mirrors": lambda x, n: repeated(lambda y, _: p.maximum(y[::-1], y), x, n),
    "regroupings": lambda x, n: repeated(regrouped, x, n) + 1,
    "gathers": chase,
    "concatenation": lambda x, n: p.concatenate([x * (i + 2) for i in range(3 * n)], 1),
    "numpy-between": lambda x, n: repeated(
        lambda y, _: p.convert(p.argsort(y * y + x), x.dtype), x, n // 2
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_code_grows_linearly(family):
    short, long = (len(source_of(lambda x, n=n: [FAMILIES[family](x, n)], X)[0]) for n in (25, 100))
    assert long < 5 * short


def test_philox_block_is_computed_once_in_one_kernel():
    def function(state):
        return [_philox.fill(_philox.uniform, _philox.Stream.stored(state), (4 * 512,), "f4")]

    text, (entry,) = source_of(function, np.array([1, 2, 3]))
    assert entry.arena_bytes < 5 * 4 * 512  # room for the four samples of each block, and no more
    # Each round has one product with this number, and the first round's are of the counter alone.
    assert 0 < text.count(str(0xCD9E8D57)) <= 10
