import gc
import inspect
import weakref

import numpy as np
import pytest

import tenfold
from tests.autodiff.programs import compare, gradient, normal, two_orders
from tests.outcomes import Programs

# Each takes a matrix and a variable, and runs both eagerly and in a function.
PROGRAMS = program = Programs()


@program
def nested_sources_and_unconnected(tf, x, w):
    other = x + 1
    with tf.GradientTape(persistent=True) as tape:
        tape.watch([x, x, other])
        hidden = tf.tanh(x @ w)
        y = tf.reduce_sum(hidden * hidden)
    sources = {"x": x, "rest": (w, hidden, other)}
    return tape.gradient(y, sources), tape.gradient(y, other, unconnected_gradients="zero")


@program
def unwatched_and_integer_paths(tf, x, w):
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        unwatched = x @ w
        tape.watch(x)
        rounded = tf.cast(tf.cast(x, tf.int32), tf.float32)
        stopped = tf.stop_gradient(x) * x @ w
    return [tape.gradient(y, [x, w]) for y in (unwatched, rounded, stopped)]


@program
def seeds_and_targets_that_are_sources(tf, x, w):
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = x * x
        z = y * 3
    return tape.gradient([y, z], x, [x, x + 1]), tape.gradient([x, w], [x, w])


@program
def missing_output_gradients_are_zeros(tf, x, w):
    return two_orders(tf, lambda: tf.split(x * x, 3, axis=1)[1] ** 2, x)


@program
def an_unused_output_still_carries_second_order(tf, x, w):
    def loss():
        op = tf.raw_ops.SoftmaxCrossEntropyWithLogits
        return op(features=x, labels=tf.constant(np.eye(2, 3, dtype="float32")))[0] ** 2

    return two_orders(tf, loss, x)


@program
def third_order(tf, x, w):
    def slope(function):
        return lambda: gradient(tf, function, x)[0]

    return slope(slope(slope(lambda: tf.sin(x @ w))))()


@program
def stop_recording_and_reset(tf, x, w):
    with tf.GradientTape() as tape:
        forgotten = x @ w
        tape.reset()
        tape.watch(x)
        with tape.stop_recording():
            hidden = x * 3
        y = hidden * x + forgotten
    return tape.gradient(y, [x, w])


@program
def slices_are_joined_unless_one_is_dense(tf, x, w):
    def rows():
        return tf.reduce_sum(tf.gather(w, [0, 2, 0]) ** 2) + tf.reduce_sum(tf.gather(w, [1]))

    mixed = gradient(tf, lambda: rows() + tf.reduce_sum(w * w), w)[0]
    return gradient(tf, rows, w), tf.convert_to_tensor(mixed)


@program
def jacobians(tf, x, w):
    other = x + 1
    with tf.GradientTape(persistent=True) as tape:
        tape.watch([x, other])
        y = tf.tanh(x @ w)
    return tape.jacobian(y, [x, w, other]), tape.batch_jacobian(y, x)


@program
def gradient_of_a_jacobian(tf, x, w):
    def jacobian():
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.sin(x @ w)
        return tape.batch_jacobian(y, x) ** 2

    return gradient(tf, jacobian, x, w)


@program
def custom_gradient_to_second_order(tf, x, w):
    @tf.custom_gradient
    def softplus(x):
        e = tf.exp(x)
        return tf.math.log(1 + e), lambda g: 2 * g * (1 - 1 / (1 + e))

    return two_orders(tf, lambda: softplus(x @ w), x, w)


@program
def custom_gradient_with_variables(tf, x, w):
    @tf.custom_gradient
    def layer(x, scale):
        def backward(g, unused, variables):
            return [g * 5, None], [tf.ones_like(v) * tf.reduce_sum(g + unused) for v in variables]

        return (x @ w * scale, x), backward

    return gradient(tf, lambda: layer(x, tf.constant(2.0))[0] ** 2, x, w)


@program
def custom_gradient_of_a_method(tf, x, w):
    class Clipper:
        limit = 0.5

        @tf.custom_gradient
        def __call__(self, x):
            return x * 1.0, lambda g: tf.minimum(g, self.limit)

    return gradient(tf, lambda: Clipper()(x) @ w, x)


@program
def recomputed_and_passed_through(tf, x, w):
    block = tf.recompute_grad(lambda x: tf.tanh(x @ w))
    rounded = tf.grad_pass_through(tf.round)
    return gradient(tf, lambda: block(block(x)), x, w), gradient(tf, lambda: rounded(x) * x, x)


@program
def tangents(tf, x, w):
    other = x + 1
    with tf.autodiff.ForwardAccumulator([x, w], [x * 2, tf.ones([3, 3])]) as accumulator:
        y = tf.split(tf.concat([tf.tanh(x @ w), other], 0), 2)
    return accumulator.jvp([y, x, other]), accumulator.jvp(other, unconnected_gradients="zero")


@program
def tangents_of_tangents(tf, x, w):
    outer = tf.autodiff.ForwardAccumulator(x, x + 1)
    with outer, tf.autodiff.ForwardAccumulator(x, tf.ones([2, 3])) as inner:
        y = tf.sin(x) * x
    return outer.jvp(inner.jvp(y)), inner.jvp(outer.jvp(y))


@program
def tangents_and_tapes_either_way_round(tf, x, w):
    def tangent():
        with tf.autodiff.ForwardAccumulator(x, tf.ones([2, 3])) as accumulator:
            y = tf.sin(x @ w)
        return accumulator.jvp(y)

    with tf.autodiff.ForwardAccumulator(w, tf.ones([3, 3])) as accumulator:
        slope = gradient(tf, lambda: tf.sin(x @ w), w)
    return accumulator.jvp(slope), gradient(tf, tangent, x, w)


@pytest.mark.parametrize("traced", [False, True], ids=["eager", "function"])
@pytest.mark.parametrize("body", PROGRAMS, ids=lambda body: body.__name__)
def test_matches_tensorflow(body, traced, tensorflow):
    def run(tf):
        w = tf.Variable(normal(3, 3))
        wrap = tf.function(autograph=False) if traced else lambda function: function
        return wrap(lambda x: body(tf, x, w))(tf.constant(normal(2, 3)))

    compare(run, tensorflow)


def test_graph_gradients_and_hessians(tensorflow):
    def run(tf):
        w = tf.Variable(normal(3, 3))

        def body(x):
            hidden, other = x @ w, x + 1
            y = tf.sin(hidden) * x
            return (
                tf.gradients([y, hidden], [x, w, other], [x, None]),
                tf.gradients(y, [x, w], stop_gradients=hidden, unconnected_gradients="zero"),
                tf.hessians(y, [x, hidden]),
            )

        return tf.function(body, autograph=False)(tf.constant(normal(2, 3)))

    compare(run, tensorflow)


def test_watched_variables_are_the_trainable_and_the_named_in_order_of_creation(tensorflow):
    def run(tf):
        a, b, c, d = (tf.Variable(float(n), trainable=n < 2) for n in range(4))
        with tf.GradientTape() as tape:
            tape.watch(d)
            y = b * a * c * d
        return tape.gradient(y, [a, c]), tape.watched_variables()

    compare(run, tensorflow)


def test_ragged_sources(tensorflow):
    def run(tf):
        x = tf.RaggedTensor.from_row_splits(tf.constant([1.0, 2.0, 3.0]), [0, 1, 3])
        (found,) = gradient(tf, lambda: x.with_flat_values(x.flat_values**2), x)
        return found.flat_values, found.row_splits

    compare(run, tensorflow)


def _used_twice(tf, tape, x, y):
    tape.gradient(y, x)
    tape.gradient(y, x)


def _entered_twice(tf, tape, x, y):
    with tape, tape:
        pass


def _variables_not_taken(tf, tape, x, y):
    w = tf.Variable(1.0)
    tf.custom_gradient(lambda x: (x * w, lambda g: g))(x)


def _too_many_gradients(tf, tape, x, y):
    gradient(tf, lambda: tf.custom_gradient(lambda x: (x * 2, lambda g: (g, g)))(x), x)


MISUSES = [
    _used_twice,
    _entered_twice,
    _variables_not_taken,
    _too_many_gradients,
    lambda tf, tape, x, y: tape.watch(1.0),
    lambda tf, tape, x, y: tape.gradient(None, x),
    lambda tf, tape, x, y: tape.gradient(y, x, unconnected_gradients="other"),
    lambda tf, tape, x, y: tape.batch_jacobian(y, x),
    lambda tf, tape, x, y: tf.gradients(y, x),
    lambda tf, tape, x, y: tf.autodiff.ForwardAccumulator([x, x], [y, y]),
    lambda tf, tape, x, y: gradient(tf, lambda: tf.raw_ops.PreventGradient(input=x), x),
    lambda tf, tape, x, y: gradient(tf, lambda: tf.raw_ops.DeepCopy(x=x), x),
]


@pytest.mark.parametrize("misuse", MISUSES)
def test_misuse_raises_what_tensorflow_does(misuse, tensorflow):
    def run(tf):
        x = tf.constant([1.0, 2.0])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x * x
        with pytest.raises((ValueError, TypeError, RuntimeError, LookupError)) as caught:
            misuse(tf, tape, x, y)
        return caught.type

    compare(run, tensorflow)


def test_seeds_must_match_targets():
    x = tenfold.constant(1.0)
    with tenfold.GradientTape() as tape:
        tape.watch(x)
    with pytest.raises(ValueError, match="2 targets"):
        tape.gradient([x, x], x, [x])


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
class TestRelease:
    def chain(self, tape, length=3):
        x = tenfold.constant(1.0)
        tape.watch(x)
        y = x * 2
        first = weakref.ref(y)
        for _ in range(length):
            y = y + 1
        return x, y, first

    def test_what_leads_to_no_live_tensor_is_freed_while_recording(self):
        with tenfold.GradientTape() as tape:
            _, y, first = self.chain(tape, 20_000)
            assert first() is not None
            del y
            assert first() is None

    @pytest.mark.parametrize("persistent", [False, True])
    def test_a_gradient_frees_the_tape_unless_it_is_persistent(self, persistent):
        with tenfold.GradientTape(persistent) as tape:
            x, y, first = self.chain(tape)
        assert tape.gradient(y, x).numpy() == 2
        assert (first() is not None) == persistent
        del tape
        assert first() is None

    def test_a_failed_gradient_frees_the_tape(self):
        with tenfold.GradientTape() as tape:
            x, y, first = self.chain(tape)
            y = tenfold.raw_ops.PreventGradient(input=y)
        with pytest.raises(LookupError):
            tape.gradient(y, x)
        assert first() is None

    def test_an_accumulator_keeps_no_tangent_of_a_dead_tensor(self):
        x = tenfold.constant(1.0)
        with tenfold.autodiff.ForwardAccumulator(x, 1.0) as accumulator:
            y = x * x
            tangent = weakref.ref(accumulator.jvp(y))
            del y
            assert tangent() is None


def test_only_ops_between_a_source_and_a_target_are_differentiated():
    x, other = tenfold.constant(2.0), tenfold.constant(3.0)
    with tenfold.GradientTape() as tape:
        tape.watch([x, other])
        y = x * tenfold.raw_ops.PreventGradient(input=other)
        tenfold.raw_ops.PreventGradient(input=x)
    assert tape.gradient(y, x).numpy() == 3


def test_watching_again_adds_the_tangent():
    x = tenfold.constant(3.0)
    with tenfold.autodiff.ForwardAccumulator(x, 1.0) as accumulator:
        accumulator._watch(x, 2.0)
        assert accumulator.jvp(x * x).numpy() == 18


def test_a_registered_gradient_is_used_and_cannot_be_replaced(monkeypatch):
    from tenfold.core.gradients import RULES

    monkeypatch.setitem(RULES, "DeepCopy", None)
    del RULES["DeepCopy"]
    tenfold.RegisterGradient("DeepCopy")(lambda op, g: g * op.inputs[0])
    x = tenfold.constant(3.0)
    assert gradient(tenfold, lambda: tenfold.raw_ops.DeepCopy(x=x), x)[0].numpy() == 3
    with pytest.raises(KeyError):
        tenfold.no_gradient("DeepCopy")


@pytest.mark.parametrize(
    "name",
    [
        "GradientTape",
        "GradientTape.gradient",
        "GradientTape.jacobian",
        "GradientTape.batch_jacobian",
        "IndexedSlices",
        "autodiff.ForwardAccumulator",
        "autodiff.ForwardAccumulator.jvp",
        "custom_gradient",
        "grad_pass_through",
        "gradients",
        "hessians",
        "recompute_grad",
        "stop_gradient",
    ],
)
def test_signature(name, tensorflow):
    def parameters(tf):
        for part in name.split("."):
            tf = getattr(tf, part)
        return list(inspect.signature(tf).parameters)

    assert parameters(tenfold) == parameters(tensorflow)
