import functools

import pytest

import tenfold
from tests.outcomes import Programs, raised

program, mistake, python = Programs(), Programs(), Programs()


@program
def branches(tf, x):
    if x > 3:
        y = x * 2
    elif x > 0 and not x == 2:  # noqa: SIM201
        y = -x
    else:
        y = x + 100 if x < -5 or x == 2 else x
    return y


@program
def early_returns(tf, x):
    if x > 3:
        return x, 1.0
    if x == 2:
        return -x, 2.0
    return x * 0, 3.0


@program
def collatz(tf, x):
    x, steps = tf.abs(x) + 1, 0
    while x != 1:
        x = x // 2 if x % 2 == 0 else 3 * x + 1
        steps += 1
    return steps


@program
def break_and_continue(tf, x):
    total = 0
    for i in tf.range(10):
        if i % 2 == 0:
            continue
        if i > x:
            break
        total += i
    return total


@program
def ranges(tf, x):
    total = 0
    for i in range(x):
        for j in tf.range(9, i, -2):
            total += i * j
    for k in range(3):
        total += [1, 2, 3][k]
    return total


@program
def rows_of_a_tensor(tf, x):
    rows, total = tf.TensorArray(tf.int32, 0, dynamic_size=True), tf.zeros(2, tf.int32)
    for row in tf.fill([tf.abs(x) + 1, 2], x):
        total += row
        rows = rows.write(rows.size(), total)
    return rows.stack(), str(rows.stack().shape)


@program
def first_set_in_a_loop(tf, x):
    for i in tf.range(3):
        last = x * i
    return last


@program
def loop_options(tf, x):
    def grow(x):  # TensorFlow finds the directive only through a name from outside the function
        grown = tf.zeros([1], tf.int32)
        while x < 100:
            tf.autograph.experimental.set_loop_options(
                maximum_iterations=3, shape_invariants=[(grown, tf.TensorShape([None]))]
            )
            grown = tf.concat([grown, [x]], 0)
            x += 1
        return grown

    return tf.function(grow)(x)


@program
def builtins(tf, x):
    values = tf.range(tf.abs(x))
    return len(values), len([1, 2]), float(x), int(x / 2), abs(x), max(1, 2)


def _sign(x, scale=1):
    if x < 0:
        return -scale
    return scale


class _Base:
    def __call__(self, x):
        self.seen = x
        if x > 1:
            self.seen = x * 5
        return self.seen


class _Derived(_Base):
    def __call__(self, x):
        if x > 0:
            x = super().__call__(x)
        return x


@program
def callees(tf, x):
    def nested():
        nonlocal x
        if x > 4:
            x += 1

    nested()
    return _sign(x), functools.partial(_sign, scale=4)(x), _Derived()(x), [_sign(-x) for _ in "ab"]


@program
def mapped_functions(tf, x):
    return tf.map_fn(_sign, tf.stack([x, -x]))


def _on_values(tf, program):
    function = tf.function(functools.partial(program, tf), autograph=program is not loop_options)
    return [function(tf.constant(x)) for x in (-7, 0, 1, 2, 5)]


test_matches_tensorflow = program.test(_on_values)


@mistake
def set_in_one_branch(tf, x):
    if x > 0:
        y = x
    return y


@mistake
def returned_from_one_branch(tf, x):
    if x > 0:
        return x


@mistake
def shape_changes(tf, x):
    y = tf.ones(1)
    for _ in tf.range(x):
        y = tf.concat([y, y], 0)
    return y


@mistake
def dtype_changes(tf, x):
    for _ in tf.range(3):
        x = tf.cast(x, tf.float32)
    return x


@mistake
def not_converted(tf, x):
    return tf.autograph.experimental.do_not_convert(_sign)(x)


@mistake
def condition_of_several_elements(tf, x):
    if tf.stack([x, x]) > 0:
        x += 1
    return x


test_mistakes = mistake.test(
    lambda tf, program: raised(tf.function(functools.partial(program, tf)), tf.constant(1))
)


@python
def return_from_a_loop(tf, x):
    for i in tf.range(4):
        if i >= x:
            return i * 10
    return -1


@python
def a_tensor_ends_a_python_loop(tf, x):
    total = 0
    for i in [1, 2, 3]:
        total += i
        if x < i:
            break
    while True:
        total += 2
        if total > x:
            break
    return total


@python
def chained_comparisons_and_annotations(tf, x):
    y: int = 0
    if 0 < x < 3:
        y: int = 4
    return y


@python
def enumerated_and_zipped(tf, x):
    total, values = 0, tf.range(tf.abs(x))
    for i, value in enumerate(values):
        total += i * value
    for a, b in zip(values, -values[1:], strict=False):
        total += a * b
    return total


@python
def nested_returns(tf, x):
    if x > 0:  # noqa: SIM102
        if x == 2:
            return max(x, 3)
    return min(x, 3)


@python
def named_exceptions(tf, x):
    try:
        raise KeyError(3)
    except KeyError as error:
        if x > 0:
            x += error.args[0]
    return x


@pytest.mark.parametrize("program", python, ids=lambda program: program.__name__)
def test_matches_python_where_tensorflow_refuses(program):
    expected = [int(program(tenfold, tenfold.constant(x))) for x in (-7, 0, 1, 2, 5)]
    assert list(map(int, _on_values(tenfold, program))) == expected


def test_what_cannot_be_converted_runs_with_a_warning():
    def f(x):
        for _ in range(2):
            x += 1
        else:
            return x

    with pytest.warns(UserWarning, match="for/else"):
        assert int(tenfold.function(f)(tenfold.constant(1))) == 3
