"""Gradients through calls, branches, loops, lists and loaded models."""

import numpy as np
import pytest

import tenfold
from tenfold.runtime import stage
from tests.autodiff.programs import assert_same, compare, gradient, normal, plain, two_orders
from tests.outcomes import Programs

# Each takes a matrix and a variable, and gives a result to differentiate twice.
BODIES = body = Programs()


@body
def nested_calls(tf, x, w):
    layer = tf.function(lambda h: (tf.tanh(h @ w), h * 2, tf.shape(h)), autograph=False)
    return layer(layer(x)[0])[0]


@body
def branches(tf, x, w):
    def choose(h, sign):
        return tf.cond(sign * tf.reduce_sum(x) > 0, lambda: tf.sin(h @ w), lambda: h * h)

    return choose(choose(x, 1.0), -1.0)


@body
def cases(tf, x, w):
    options = [lambda: x * x, lambda: tf.sin(x @ w), lambda: tf.zeros([2, 3])]
    return tf.switch_case(tf.cast(x[0, 0] < 100, tf.int32), options)


@body
def counted_loop(tf, x, w):
    def step(i, a, b):
        return i + 2, tf.tanh(b @ w) * tf.cast(i, tf.float32), a + x

    return tf.while_loop(lambda i, *_: i < 6, step, (1, x, tf.ones([2, 3])))[1]


@body
def loop_that_ends_on_data(tf, x, w):
    def step(h):
        return [h * 1.5 + tf.sin(h @ w) * 0.1]

    return tf.sin(tf.while_loop(lambda h: tf.reduce_sum(h * h) < 40, step, [x])[0])


@body
def loop_without_iterations(tf, x, w):
    count = tf.cast(x[0, 0] > 100, tf.int32)
    return tf.while_loop(lambda i, h: i < count, lambda i, h: (i + 1, h @ w), (0, x @ w))[1] ** 2


@body
def loop_that_changes_shape(tf, x, w):
    def step(i, h):
        return i + 1, tf.concat([h, tf.sin(h @ w)], 0)

    shapes = tf.TensorShape([]), tf.TensorShape([None, 3])
    return tf.while_loop(lambda i, h: i < 2, step, (0, x), shapes)[1]


@body
def branch_and_loop_in_a_loop(tf, x, w):
    def inner(h):
        return tf.while_loop(lambda j, h: j < 2, lambda j, h: (j + 1, tf.sin(h @ w)), (0, h))[1]

    def step(i, h):
        return i + 1, tf.cond(i % 2 == 0, lambda: inner(h), lambda: h * x)

    return tf.while_loop(lambda i, h: i < 3, step, (0, x))[1]


@body
def recurrence(tf, x, w):
    rows = tf.TensorArray(tf.float32, 2).unstack(x)

    def step(t, h, outputs):
        h = tf.tanh(h @ w + rows.read(t))
        return t + 1, h, outputs.write(t, h)

    state = 0, tf.ones([1, 3]), tf.TensorArray(tf.float32, 2)
    return tf.while_loop(lambda t, *_: t < 2, step, state)[2].stack()


@body
def list_that_is_read_and_written(tf, x, w):
    def step(t, items):
        return t + 1, items.write(t, tf.sin(items.read(t - 1) @ w))

    items = tf.TensorArray(tf.float32, 3, clear_after_read=False).write(0, x)
    return tf.while_loop(lambda t, _: t < 3, step, (1, items))[1].stack()


@body
def custom_gradient_in_a_loop(tf, x, w):
    @tf.custom_gradient
    def doubled(h):
        slope = tf.cos(h)
        return tf.sin(h), lambda g: 2 * g * slope

    return tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, doubled(h @ w)), (0, x))[1]


@body
def scans_and_maps(tf, x, w):
    sums = tf.scan(lambda total, row: tf.sin(total * row), x @ w)
    return tf.map_fn(lambda row: row * tf.reduce_sum(x), sums)


@body
def growing_array(tf, x, w):
    def step(t, h, items):
        return t + 1, tf.sin(h @ w), items.write(t, h * h)

    items = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    return tf.while_loop(lambda t, *_: t < 3, step, (0, x, items))[2].stack()


@body
def rows_of_a_variable_in_a_loop(tf, x, w):
    def step(i, h):
        return i + 1, tf.sin(h * tf.gather(w, [i, 0]) + x[i])

    return tf.while_loop(lambda i, h: i < 2, step, (0, x))[1] @ w


def unrolled(function, tensorflow):
    """What TensorFlow gives eagerly, where loops and branches are Python's."""
    x, w = tensorflow.constant(normal(2, 3)), tensorflow.Variable(normal(3, 3))
    return plain(tensorflow, two_orders(tensorflow, lambda: function(tensorflow, x, w), x, w))


@pytest.mark.parametrize("tape", ["inside", "outside"])
@pytest.mark.parametrize("function", BODIES, ids=lambda function: function.__name__)
def test_two_orders(function, tape, tensorflow):
    tf = tenfold
    x, w, traced = (
        tf.constant(normal(2, 3)),
        tf.Variable(normal(3, 3)),
        tf.function(autograph=False),
    )
    if tape == "inside":
        got = traced(lambda x: two_orders(tf, lambda: function(tf, x, w), x, w))(x)
    else:
        call = traced(lambda x: function(tf, x, w))
        got = two_orders(tf, lambda: call(x), x, w)
    assert_same(plain(tf, got), unrolled(function, tensorflow))


@pytest.mark.parametrize("function", [nested_calls, branches, counted_loop, recurrence])
@pytest.mark.parametrize("traced", [False, True], ids=["eager", "function"])
def test_tangents_agree_with_gradients(function, traced):
    tf = tenfold
    x, w = tf.constant(normal(2, 3)), tf.Variable(normal(3, 3))
    call = tf.function(lambda x: tf.reduce_sum(function(tf, x, w)), autograph=False)

    def tangent(x):
        with tf.autodiff.ForwardAccumulator(x, tf.ones([2, 3])) as accumulator:
            y = call(x)
        return accumulator.jvp(y)

    got = (tf.function(tangent, autograph=False) if traced else tangent)(x)
    np.testing.assert_allclose(got, np.sum(gradient(tf, lambda: call(x), x)), rtol=1e-4)


def test_a_counted_loop_and_its_gradient_are_one_program(mode, monkeypatch, tensorflow):
    tf = tenfold
    x, w = tf.constant(normal(2, 3)), tf.Variable(normal(3, 3))
    step = tf.function(lambda x: gradient(tf, lambda: recurrence(tf, x, w), x, w), autograph=False)
    step.get_concrete_function(x)
    alone, run_step = [], stage.run_step

    def noting(plan, position, env):
        alone.append(plan.steps[position].op.name)
        run_step(plan, position, env)

    monkeypatch.setattr(stage, "run_step", noting)
    assert_same(plain(tf, step(x)), unrolled(recurrence, tensorflow)[0])
    assert not alone


@pytest.mark.parametrize("where", ["call", "branch", "loop"])
@pytest.mark.parametrize("tape", ["inside", "outside"])
def test_effects_and_random_numbers_happen_once(where, tape):
    tf = tenfold
    count, scale = tf.Variable(0), tf.Variable(2.0)

    def noisy(h):
        count.assign_add(1)
        h = h * scale * tf.random.uniform([4], 1, 2)
        scale.assign_add(1.0)
        return h

    def looped(x):
        return tf.while_loop(lambda i, h: i < 3, lambda i, h: (i + 1, noisy(h)), (0, x))[1]

    forms = {"call": noisy, "branch": lambda x: tf.cond(x[0] > 0, lambda: noisy(x), lambda: x)}
    function = tf.function(forms.get(where, looped), autograph=False)

    def both(x):
        with tf.GradientTape() as recording:
            recording.watch(x)
            y = function(x)
        return y, recording.gradient(y, x)

    y, slope = (tf.function(both, autograph=False) if tape == "inside" else both)(tf.ones([4]))
    np.testing.assert_allclose(slope, y, rtol=1e-5)
    assert count.numpy() == (3 if where == "loop" else 1)


def test_calls_watch_variables_and_keep_slices_and_unconnected_inputs(tensorflow):
    def run(tf):
        table, frozen = tf.Variable(normal(4, 2)), tf.Variable(2.0, trainable=False)
        scale, unused = tf.constant(3.0), tf.constant(1.0)
        lookup = tf.function(
            lambda x: tf.gather(table, [1, 1, 3]) * frozen * scale, autograph=False
        )
        with tf.GradientTape() as tape:
            tape.watch(scale)
            y = lookup(unused)
        return tape.gradient(y, [table, frozen, scale, unused])

    compare(run, tensorflow)


LISTS = on_lists = Programs()


def _list(tf, x):
    return tf.raw_ops.TensorListFromTensor(tensor=x, element_shape=-1)


def _stack(tf, items):
    return tf.raw_ops.TensorListStack(input_handle=items, element_shape=-1, element_dtype="float32")


@on_lists
def push_and_pop(tf, x):
    items = tf.raw_ops.TensorListPushBack(input_handle=_list(tf, x), tensor=x[0] * 2)
    items = tf.raw_ops.TensorListPushBack(input_handle=items, tensor=x[1] * 3)
    items, last = tf.raw_ops.TensorListPopBack(
        input_handle=items, element_shape=-1, element_dtype=tf.float32
    )
    return _stack(tf, items) * last


@on_lists
def scatter_gather_and_resize(tf, x):
    ops = tf.raw_ops
    items = ops.TensorListScatterV2(tensor=x, indices=[2, 0, 1], element_shape=-1, num_elements=3)
    items = ops.TensorListScatterIntoExistingList(input_handle=items, tensor=x[:1] * 2, indices=[1])
    items = ops.TensorListResize(input_handle=items, size=2)
    return ops.TensorListGather(
        input_handle=items, indices=[1, 0], element_shape=-1, element_dtype=tf.float32
    )


@on_lists
def split_and_concat(tf, x):
    items = tf.raw_ops.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=[1, 2])
    return tf.raw_ops.TensorListConcat(input_handle=items, element_dtype=tf.float32)[0]


@on_lists
def optionals(tf, x):
    optional = tf.raw_ops.OptionalFromValue(components=[x, x * 2])
    shapes, types = [x.shape] * 2, [x.dtype] * 2
    return tf.raw_ops.OptionalGetValue(optional=optional, output_types=types, output_shapes=shapes)[
        1
    ]


@pytest.mark.parametrize("function", LISTS, ids=lambda function: function.__name__)
def test_lists(function, tensorflow):
    def run(tf):
        def slope(x):
            return gradient(tf, lambda: tf.sin(function(tf, x)), x)

        return tf.function(slope, autograph=False)(tf.constant(normal(3, 2)))

    compare(run, tensorflow)


@pytest.fixture(scope="module")
def saved(tensorflow, tmp_path_factory):
    tf, path = tensorflow, str(tmp_path_factory.mktemp("model"))
    model = tf.Module()
    model.w = w = tf.Variable(normal(3, 3))

    @tf.custom_gradient
    def scaled(x):
        slope = tf.cos(x @ w)
        return tf.sin(x @ w), lambda g, variables: (3 * g * slope, [tf.reduce_sum(g) * w])

    def predict(x):
        return recurrence(tf, branches(tf, scaled(nested_calls(tf, x, w)), w), w)

    model.predict = tf.function(predict, [tf.TensorSpec([2, 3])], autograph=False)
    tf.saved_model.save(model, path, model.predict)
    return path


@pytest.mark.parametrize("traced", [False, True], ids=["eager", "function"])
def test_a_loaded_model_can_be_fine_tuned(saved, traced, tensorflow):
    def run(tf):
        model, x = tf.saved_model.load(saved), tf.constant(normal(2, 3))

        def step():
            with tf.GradientTape() as tape:
                served = model.signatures["serving_default"](x=x)["output_0"]
                loss = tf.reduce_sum(model.predict(x) * served)
            model.w.assign_sub(0.01 * tape.gradient(loss, model.w))
            return loss

        train = tf.function(step, autograph=False) if traced else step
        return [train() for _ in range(3)], model.w, model.predict(x)

    compare(run, tensorflow)


def test_tensorflow_runs_a_saved_gradient(tensorflow, tmp_path):
    tf = tenfold
    model = tf.Module()
    model.w = w = tf.Variable(normal(3, 3))

    def slopes(x):
        return gradient(
            tf, lambda: recurrence(tf, branches(tf, nested_calls(tf, x, w), w), w), x, w
        )

    model.slopes = tf.function(slopes, [tf.TensorSpec([2, 3])], autograph=False)
    tf.saved_model.save(model, str(tmp_path))
    loaded = tensorflow.saved_model.load(str(tmp_path))
    got = loaded.slopes(normal(2, 3))
    assert_same(plain(tensorflow, got), plain(tf, model.slopes(normal(2, 3))))
