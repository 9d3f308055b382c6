"""Seeded random programs of primitives, to check any `Backend` against the interpreter.

Finite floats are kept small whole numbers, so that no order of summation rounds and results can be
compared exactly. A step that does round is followed by `rint`.
"""

import math
import pickle

import numpy as np

from tenfold import prims as p
from tenfold.compiler.executable import Executable
from tenfold.compiler.fingerprint import fingerprint
from tenfold.compiler.regions import compile_program
from tenfold.prims.indexing import stretch
from tenfold.prims.interpreter import Interpreter
from tenfold.prims.ir import parameter
from tenfold.prims.movement import sliced
from tenfold.prims.program import Program, Updates
from tenfold.prims.tracing import Trace, tracing

INTEGERS = ["i1", "i2", "i4", "i4", "i8", "u1", "u2", "u4", "u8"]
DTYPES = ["f4"] * 8 + ["f8"] * 2 + ["?", *INTEGERS]
SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 33, 64, 67]
SMALL = 8  # no finite float that a step starts from is larger, unless its bound says so
NOT_ALWAYS_FINITE = p.sqrt, p.log
STEPS = []


def step(weight):
    def register(function):
        STEPS.extend([function] * weight)
        return function

    return register


class Sources:
    """The parameters of one program, and arrays for them."""

    def __init__(self, rng):
        self.inputs, self.weights, self.made = {}, {}, {}
        self.limit = 200_000 if rng.random() < 0.12 else 3000  # elements in a value
        self.non_finite, self.empty = rng.random() < 0.25, rng.random() < 0.15

    def array(self, rng, dtype, shape):
        x = rng.integers(*((0, 2) if dtype.kind == "b" else (-4, 9)), shape).astype(dtype)
        if dtype.kind in "iu" or (dtype.kind == "f" and self.non_finite and rng.random() < 0.5):
            floats = dtype.kind == "f"
            extremes = [np.inf, -np.inf, np.nan] if floats else [p.lowest(dtype), p.highest(dtype)]
            count = min(x.size, 1 if floats else x.size // 8 + int(rng.integers(2)))
            places = rng.integers(0, max(x.size, 1), count)
            x.reshape(-1)[places] = rng.choice(np.array(extremes, dtype), count)
        return x

    def value(self, seed, dtype, shape, role):
        """The same one for the same seed, since a loop's body is traced more than once."""
        if (key := (seed, dtype, shape, role)) not in self.made:
            array = self.array(np.random.default_rng(seed), dtype, shape)
            if role == "constant":
                self.made[key] = p.constant(array)
            else:
                self.made[key] = parameter(dtype, shape)
                (self.inputs if role == "input" else self.weights)[self.made[key]] = array
        return self.made[key]


class Scope:
    """Grows one program, loop body or branch."""

    def __init__(self, seed, sources, values=(), depth=0):
        self.rng, self.sources, self.depth = np.random.default_rng(seed), sources, depth
        self.values = list(values)
        self.bounds = {}

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def one_of(self, *items):
        return items[self.int(0, len(items) - 1)]

    def chance(self, probability):
        return self.rng.random() < probability

    def size(self):
        return 0 if self.sources.empty and self.chance(0.1) else self.one_of(*SIZES)

    def shape(self, rank=None, limit=None):
        limit = limit or self.sources.limit
        shape = [self.size() for _ in range(self.int(0, 4) if rank is None else rank)]
        if shape and limit > 10_000:
            shape[self.int(0, len(shape) - 1)] *= self.one_of(1, 7, 40, 1001)
        while math.prod(filter(None, shape)) > limit:
            shape[int(np.argmax(shape))] //= 2
        return tuple(shape)

    def fresh(self, dtype, shape, role=None):
        role = role or self.one_of("input", "input", "input", "weight", "constant")
        return self.sources.value(self.int(0, 2**31), np.dtype(dtype), tuple(shape), role)

    def small(self, x):
        """Wraps floats around, which unlike clamping hides no error."""
        if x.dtype.kind != "f" or self.bounds.get(x, SMALL) <= SMALL:
            return x
        return x - p.floor(x * (1 / 16)) * 16 - SMALL

    def bounded(self, x, bound=math.inf):
        self.bounds[x] = bound
        return x

    def moved(self, x, *sources):
        return self.bounded(x, max(self.bounds.get(each, SMALL) for each in sources))

    def any(self, rank=0):
        """A value with at least this rank, most often the latest."""
        suitable = [x for x in self.values if x.rank >= rank]
        if not suitable or self.chance(0.08):
            return self.fresh(self.one_of(*DTYPES), self.shape(self.int(rank, 4)), "input")
        return suitable[-1] if self.chance(0.6) else self.one_of(*suitable)

    def cast(self, x, dtype):
        if x.dtype.kind == "f" and np.dtype(dtype).kind in "iu":  # a misfit has no defined result
            x = p.convert(p.select(abs(x) < 1000, x, 3), "i4")
        elif x.dtype.kind in "iu" and np.dtype(dtype).kind == "f":
            x = p.remainder(x, SMALL + 1)
        return p.convert(self.small(x), dtype)

    def like(self, dtype, shape):
        """A small value of this type, made from an earlier one if any has enough elements."""
        size = math.prod(shape)
        exact = [x for x in self.values if x.shape == tuple(shape)]
        larger = [x for x in self.values if x.size >= size]
        if exact and self.chance(0.7):
            return self.cast(self.one_of(*exact[-3:]), dtype)
        if larger and self.chance(0.6):
            x = self.one_of(*larger[-3:])
            start = self.int(0, x.size - size)
            flat = p.reshape(self.cast(x, dtype), [x.size])
            return p.reshape(flat[start : start + size], shape)
        if self.chance(0.15):
            return self.cast(p.reshape(p.iota(size, self.one_of("i4", "i8")), shape), dtype)
        return self.fresh(dtype, shape)

    def broadcastable(self, dtype, shape):
        if self.chance(0.5):
            return self.like(dtype, shape)
        shape = [self.one_of(n, n, 1) for n in shape[self.int(0, len(shape)) :]]
        return self.like(dtype, shape)

    def axis(self, x):
        return self.int(0, x.rank - 1)

    def grow(self, count):
        for _ in range(count):
            x = self.one_of(*STEPS)(self)
            if x is not None and x.rank <= 6 and x.size <= 2 * self.sources.limit:
                self.values.append(x)

    def inner(self, seed, values):
        outside = [self.small(x) for x in self.values[-3:]]
        return Scope(seed, self.sources, [*outside, *values], self.depth + 1)


@step(8)
def binary(s):
    x = s.small(s.any())
    logic = [p.bit_and, p.bit_or, p.bit_xor]
    choices = [p.maximum, p.minimum, p.equal, p.not_equal]
    if x.dtype.kind != "b":
        choices += [p.add, p.subtract, p.multiply] * 3 + [p.less, p.less_equal]
    if x.dtype.kind in "iu":
        choices += [p.divide, p.remainder, p.shift_left, p.shift_right]
    operands = [x, s.broadcastable(x.dtype, x.shape)][:: s.one_of(1, -1)]
    return s.bounded(s.one_of(*choices, *logic * (x.dtype.kind != "f"))(*operands))


@step(4)
def unary(s):
    x = s.any()
    if x.dtype.kind != "f":
        if x.dtype.kind != "b" and s.chance(0.3):
            return p.bitcast(x, f"{s.one_of('i', 'u')}{x.dtype.itemsize}")
        return s.one_of(p.bit_not, *[p.negate, p.absolute] * (x.dtype.kind != "b"))(x)
    if s.chance(0.5):
        return s.moved(s.one_of(p.negate, p.absolute, p.floor, lambda x: p.maximum(x, 0))(x), x)
    function = s.one_of(p.tanh, p.exp, p.erf, p.sqrt, p.log, p.sin, p.logistic, lambda x: x / 7)
    return s.bounded(p.rint(function(s.small(x)) * 2))


@step(2)
def cast(s):
    return s.cast(s.any(), s.one_of(*DTYPES))


@step(2)
def select(s):
    x = s.any()
    condition, other = s.broadcastable("?", x.shape), s.broadcastable(x.dtype, x.shape)
    return s.moved(p.select(condition, x, other), x, other)


@step(3)
def reshape(s):
    x = s.any()
    shape, rest = [], x.size
    for _ in range(s.int(0, 3)):
        shape.append(s.one_of(*[n for n in range(1, 68) if rest % n == 0]))
        rest //= shape[-1]
    shape.insert(s.int(0, len(shape)), rest)
    return s.moved(p.reshape(x, shape), x)


@step(3)
def transpose(s):
    x = s.any(2)
    return s.moved(p.transpose(x, s.rng.permutation(x.rank)), x)


@step(3)
def take_slice(s):
    x = s.any(1)

    def taken(n):
        ends = sorted([s.int(0, n // 2), s.int(-(-n // 2), n)]) if s.chance(0.4) else (0, n)
        return range(*ends)[:: s.one_of(1, 1, 1, 2, 3, 9, -1, -2)] or range(n)

    return s.moved(sliced(x, ranges=tuple(map(taken, x.shape))), x)


@step(1)
def broadcast(s):
    x = s.any()
    x = s.moved(p.expand_dims(x, s.int(0, x.rank)), x)
    return s.moved(p.broadcast(x, [s.int(1, 5) if n == 1 else n for n in x.shape]), x)


@step(2)
def pad(s):
    x = s.any(1)
    widths = [(s.one_of(0, 0, 1, 3), s.one_of(0, 0, 1, 2)) for _ in x.shape]
    return s.moved(p.pad(x, widths, s.one_of(0, s.like(x.dtype, ()))), x)


@step(3)
def concatenate(s):
    x = s.any(1)
    axis, parts = s.axis(x), [x]
    for _ in range(s.int(1, 3)):
        size = s.one_of(x.shape[axis], s.int(0, 5))
        part = s.like(x.dtype, (*x.shape[:axis], size, *x.shape[axis + 1 :]))
        parts.insert(s.int(0, len(parts)), part)
    return s.moved(p.concatenate(parts, axis), *parts)


@step(1)
def stack_of_shared_work(s):
    x = s.small(s.any())
    shared = p.maximum(x, s.broadcastable(x.dtype, x.shape))
    parts = [p.minimum(shared, s.broadcastable(x.dtype, x.shape)) for _ in range(s.int(2, 4))]
    s.values.append(s.one_of(*parts, x, x))
    return p.concatenate(parts, 0) if x.rank and s.chance(0.3) else p.stack(parts, s.int(0, x.rank))


@step(1)
def windows(s):
    x = s.any(3)
    sizes = tuple(s.int(1, max(min((n + 1) // 2, 3), 1)) for n in x.shape[1:-1])
    strides, dilations = (tuple(s.int(1, 2) for _ in sizes) for _ in range(2))
    patches = p.windows(s.small(x), sizes=sizes, strides=strides, dilations=dilations)
    if s.chance(0.3):
        return patches
    return p.reduce(p.maximum, patches, range(x.rank - 1, patches.rank - 1))


def _indices(s, x):
    axis, shape = s.axis(x), s.shape(s.int(0, 2), 40)
    count = s.int(1, min(x.rank - axis, 2))
    indices = [s.broadcastable(s.one_of(*INTEGERS), shape) for _ in range(count)]
    positions = p.broadcast_shapes(*[index.shape for index in indices])
    return indices, axis, (*x.shape[:axis], *positions, *x.shape[axis + count :])


@step(1)
def stretched(s):
    x = s.any(1)
    axis = s.axis(x)
    size = s.int(0, x.shape[axis])
    return s.moved(stretch(x, s.like("i4", ()), axis=axis, size=size), x)


@step(3)
def gather(s):
    x = s.any(1)
    indices, axis, _ = _indices(s, x)
    return s.moved(p.gather(x, *indices, axis=axis), x)


@step(2)
def scatter(s, x=None):
    x = s.small(s.any(1)) if x is None else x
    indices, axis, shape = _indices(s, x)
    if math.prod(shape) > s.sources.limit:
        return x
    combine = s.one_of(None, None, p.maximum, p.minimum if x.dtype.kind == "b" else p.add)
    result = p.scatter(x, s.like(x.dtype, shape), *indices, axis=axis, combine=combine)
    return s.bounded(result) if combine is p.add else result


def _combined(s, x):
    logic = [p.bit_and, p.bit_or, p.bit_xor] * (x.dtype.kind != "f")
    sums = [p.add, p.add, p.add, p.multiply] * (x.dtype.kind != "b")
    combine = s.one_of(p.maximum, p.minimum, *logic, *sums)
    return combine, p.clamp(x, -1, 1) if combine is p.multiply and x.dtype.kind == "f" else x


@step(4)
def reduce(s):
    combine, x = _combined(s, s.small(s.any(1)))
    axes = [axis for axis in range(x.rank) if s.chance(0.3)] or [s.axis(x)]
    return s.bounded(p.reduce(combine, x, axes, keep=s.chance(0.4)))


@step(1)
def scan(s):
    combine, x = _combined(s, s.small(s.any(1)))
    return s.bounded(p.scan(combine, x, s.axis(x)))


def _numbers(s, x):
    return s.small(x) if x.dtype.kind != "b" and s.chance(0.5) else s.cast(x, "f4")


@step(3)
def contract(s):
    a = _numbers(s, s.any(1))
    left, sizes = list(range(a.rank)), dict(enumerate(a.shape))
    roles = {label: s.one_of("row", "row", "depth", "batch") for label in left}
    roles[s.one_of(left[-1], s.axis(a))] = "depth"
    columns = ["m", "n"][: s.one_of(0, 1, 1, 1, 2)]
    sizes.update(m=s.size(), n=s.int(1, 3))
    right = [label for label in left if roles[label] != "row"] + columns
    out = [label for label in left if roles[label] != "depth"] + columns
    right, out = (
        [labels[i] for i in s.rng.permutation(len(labels))] if s.chance(0.3) else labels
        for labels in (right, out)
    )
    shape = [sizes[label] for label in right]
    if math.prod(shape) > 2 * s.sources.limit:
        return None
    b = s.fresh(a.dtype, shape, "weight") if s.chance(0.5) else s.like(a.dtype, shape)
    return s.bounded(p.contract(a, left, b, right, out))


@step(2)
def convolve(s):
    rank, groups = s.one_of(1, 2, 2, 2, 3), s.one_of(1, 1, 1, 2, 5, 19)
    depth, filters = (s.one_of(1, 1, 2, 3, 8, 17 if groups < 5 else 1) for _ in range(2))
    window, strides, dilations = (
        [s.one_of(*choices) for _ in range(rank)] for choices in ([1, 2, 3], [1, 1, 2], [1, 1, 2])
    )
    if s.chance(0.25):
        window = [1] * rank
    space = [(n - 1) * d + s.int(1, 12 // rank) for n, d in zip(window, dilations, strict=True)]
    padding = [(s.int(0, n - 1), s.int(0, n - 1)) for n in window]
    dtype = s.one_of("f4", "f4", "f4", "f8", "i4")
    x = s.like(dtype, (s.int(1, 2), *space, groups * depth))
    if s.chance(0.2):
        x = p.pad(x, [(0, 0), *[(1, 0)] * rank, (0, 0)])
    w = s.fresh(dtype, (*window, depth, groups * filters), s.one_of("weight", "input"))
    y = p.convolve(x, w, strides, dilations, padding)
    if s.chance(0.25):
        y = p.maximum(y, 0)[:, *[slice(None, None, s.one_of(1, 2, 3, -1)) for _ in space]]
    return s.bounded(y)


@step(1)
def convolve_at_winograd_sizes(s):
    if s.sources.limit < 10_000 and s.chance(0.7):
        return None
    taps, depth, filters = s.one_of(3, 3, 5), s.int(16, 40), s.one_of(16, 19, 32, 48, 70, 130)
    most = 30 if s.sources.limit > 10_000 else 9
    x = s.like("f4", (s.int(1, 2), s.int(taps, most), s.int(taps, most), depth))
    w = s.fresh("f4", (taps, taps, depth, filters), s.one_of("weight", "constant", "input"))
    y = p.rint(p.convolve(x, w, (1, 1), (1, 1), [(s.int(0, 2), s.int(0, 2)) for _ in range(2)]))
    s.values.append(s.bounded(p.maximum(y + s.broadcastable("f4", y.shape), 0)))
    return None


@step(1)
def filter_gradient(s):
    wide = s.sources.limit > 10_000 or s.chance(0.3)
    taps, stride = (s.one_of(3, 3, 5), 1) if wide else (s.int(1, 3), s.int(1, 2))
    depth, filters = (s.one_of(16, 19, 40, 70) if wide else s.int(1, 9) for _ in range(2))
    x = s.like("f4", (s.int(1, 6), *(s.int(taps, 22 if wide else 7) for _ in range(2)), depth))
    shape, sliding = (taps, taps, depth, filters), ([stride] * 2, (1, 1), [(s.int(0, 2), 1)] * 2)
    y = s.like("f4", p.convolve(x, parameter("f4", shape), *sliding).shape)
    s.values.append(s.bounded(p.rint(p.convolve_filter_gradient(x, y, shape, *sliding))))
    return None


@step(1)
def deep_product(s):
    if s.sources.limit < 10_000 and s.chance(0.6):
        return None
    dtype, depth = s.one_of("f4", "f4", "f8"), s.one_of(257, 384, 700, 1031)
    sizes = {"b": s.one_of(1, 1, 3), "k": depth, "m": s.one_of(3, 27, 64, 301), "n": s.int(2, 150)}
    left, right = s.one_of("bkm", "bkm", "bmk"), s.one_of("bkn", "bnk")
    a, b = (s.like(dtype, [sizes[label] for label in labels]) for labels in (left, right))
    s.values.append(s.bounded(p.contract(a, left, b, right, "bmn")))
    return None


@step(1)
def only_numpy(s):
    x = s.any(1)
    if s.depth and s.chance(0.8):  # one such node leaves the whole loop to the interpreter
        return None
    if s.chance(0.4):
        return p.argsort(x, s.axis(x))
    narrow = p.convert(s.cast(x, "f4"), s.one_of("f2", "c8"))
    return p.convert(-narrow[::-1], "f4")


def _next_state(s, carried):
    """New values for the carried ones: computed, updated in place, swapped or left alone."""
    updated = {}
    for slot, x in enumerate(carried):
        if x.rank and s.chance(0.4):
            s.values = [value for value in s.values if value is not x]
            s.values.append(s.one_of(p.gather(x, s.like("i4", ())), p.reduce(p.maximum, x, 0)))
            for _ in range(s.int(1, 2)):
                x = scatter(s, x)
            s.values.append(x)
            updated[slot] = s.small(x)
    s.grow(s.int(0, 4))
    results = []
    for slot, x in enumerate(carried):
        twins = [y for y in carried if y.type == x.type]
        other = s.one_of(*twins) if s.chance(0.3) else s.like(x.dtype, x.shape)
        results.append(updated.get(slot, other))
    return results


def _state(s):
    state = [s.small(s.any()) for _ in range(s.int(1, 2))]
    return state + [s.like(*state[0].type)] * s.int(0, 1)


@step(2)
def loop(s):
    if s.depth > 1:
        return None
    seed, start, trips = s.int(0, 2**31), s.one_of(0, 0, 2, -1), s.one_of(0, 1, 2, 3, 5)
    dtype = s.one_of("i4", "i4", "i8", "i1")
    limit = start + trips if s.chance(0.6) else s.like(dtype, ()) & 3
    rows = s.like("f4", (max(trips, 1), s.int(1, 3), s.int(1, 9)))

    def body(count, other_count, *carried):
        inner = s.inner(seed, [other_count, count, *carried])
        if inner.chance(0.3):  # a recurrent layer
            row = p.gather(rows, count)
            row = p.concatenate([row, inner.like("f4", row.shape)][: inner.int(1, 2)], 1)
            w = inner.fresh("f4", (row.shape[1], inner.int(1, 20)), "weight")
            inner.values.append(inner.bounded(p.matmul(row, w)))
        return count + 1, other_count + 1, *_next_state(inner, carried)

    counts = p.constant(start, dtype), p.constant(s.one_of(start, 125), s.one_of(dtype, "i1"))
    s.values += p.while_loop(lambda count, *_: count < limit, body, [*counts, *_state(s)])
    return None


@step(1)
def loop_like_a_gradients(s):
    """It walks a sequence either way, stacks what it meets, and sums a product from each step."""
    if s.depth:
        return None
    trips, start, width = s.one_of(1, 2, 5), s.one_of(0, 0, 1), s.int(4, 20)
    rows = s.like("f4", (trips + s.one_of(0, 0, 1), s.int(1, 3), width))
    orders = [lambda i: i - start, lambda i: trips - 1 - (i - start), lambda i: i, lambda i: i & 1]
    read, write = s.one_of(*orders), s.one_of(*orders)
    write, keeps_row, peeks = s.one_of(read, read, write), s.chance(0.5), s.chance(0.2)
    nests, numbers = s.chance(0.3), p.constant(np.arange(trips + 1, dtype="i4") - s.int(0, 1))

    def body(count, state, stack, total, bias, counts):
        counts = p.scatter(counts, read(count), write(count))
        row = p.gather(rows, p.gather(numbers, read(count)))
        if nests:  # its buffers come and go in each step
            state = p.while_loop(
                lambda i, _: i < 2, lambda i, x: (i + 1, x[::-1]), [0 * count, state]
            )[1]
        stack = p.scatter(stack, row if keeps_row else state, write(count))
        state = p.maximum(-state, stack[0] if peeks else row)
        product = p.matmul(row, state, transpose_a=True)
        return count + 1, state, stack, total + product, bias + p.total(state, 0), counts

    state = [s.like("f4", shape) for shape in (rows.shape[1:], rows.shape, (width, width), [width])]
    state.append(s.like("i4", [trips]))
    results = p.while_loop(lambda i, *_: i < start + trips, body, [p.constant(start, "i4"), *state])
    s.values += map(s.bounded, results)
    return None


@step(1)
def switch(s):
    if s.depth > 1:
        return None

    def branch(seed):
        return lambda *arguments: _next_state(s.inner(seed, arguments), arguments)

    index = s.like("i4", ()) if s.chance(0.3) else s.like("i4", ()) & 1
    s.values += p.switch(index, [branch(s.int(0, 2**31)) for _ in range(s.int(1, 3))], _state(s))
    return None


def random_program(seed):
    """A program, and arrays for its inputs and for its weights."""
    sources = Sources(np.random.default_rng(seed))
    scope = Scope(seed + 1, sources)
    with tracing(Trace()), np.errstate(all="ignore"):
        scope.values.append(scope.any())
        scope.grow(scope.int(1, 14))
    outputs = scope.values[-2:] + [x for x in scope.values if scope.chance(0.15)]
    program = Program([*sources.inputs, *sources.weights], outputs)
    return program, list(sources.inputs.values()), list(sources.weights.values())


def traced(function, *arrays):
    """The program of a function from values like these arrays to a list of values."""
    params = [parameter(x.dtype, x.shape) for x in arrays]
    with tracing(Trace()):
        return Program(params, function(*params))


def assert_equal(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def _any_updates(program, inputs):
    """Takes each output for the new value of the first free input of its type."""
    pairs = {}
    for position, output in enumerate(program.outputs):
        fitting = [i for i in range(inputs) if program.params[i].type == output.type]
        pairs.update((position, i) for i in [i for i in fitting if i not in pairs.values()][:1])
    return Updates(tuple(pairs.items()))


def check_program(backend, program, inputs, weights=(), place=np.copy, compare=assert_equal):
    """Compiles the program and compares it with the interpreter. `place` copies an array."""

    def interpret(*arrays):
        with np.errstate(all="ignore"):
            return Interpreter(program)(*map(np.asarray, arrays), *weights)

    def otherwise(*arrays):
        finite = all(np.isfinite(x).all() for x in (*inputs, *data))
        spoiled = any(x.primitive in NOT_ALWAYS_FINITE or not x.size for x in program.all_nodes())
        assert spoiled or not finite, "compiled code gave up on finite numbers"
        return interpret(*arrays)

    constants, updates = fingerprint(program, len(weights))[1], _any_updates(program, len(inputs))
    with np.errstate(all="ignore"):
        compiled = compile_program(program, len(weights), constants, backend, updates)
        _, compiled = pickle.loads(pickle.dumps((compiled.values(), compiled)))  # as from the cache
        data = [*weights, *(x.array for x in constants)]
        run = Executable(compiled, backend).bind(list(map(place, data)), otherwise)
    expected, placed = interpret(*inputs), list(map(place, inputs))
    for _ in range(2):  # the second call finds what the first left in the arena
        for got, want in zip(run(*placed), expected, strict=True):
            compare(np.asarray(got), want)
    for after, before in zip(placed, inputs, strict=True):
        assert_equal(np.asarray(after), before)
    if hasattr(run, "in_place"):
        own, sources = list(map(np.array, inputs)), dict(updates.pairs)
        spare = [own[sources[i]] if i in sources else None for i in range(len(expected))]
        if (results := run.in_place(own, spare)) is None:
            results, expected = own, inputs
        for got, want in zip(results, expected, strict=True):
            compare(got, want)


def check_seed(backend, seed, place=np.copy):
    check_program(backend, *random_program(seed), place=place)
