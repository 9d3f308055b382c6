"""Custom gradients survive saving, whoever saves and whoever loads. No case has the plain one."""

import numpy as np
import pytest

import tenfold

X = np.array([1.0, 2.0], np.float32)


def constant(tf, root):
    return tf.custom_gradient(lambda x: (x * 2, lambda g: g * 5))


def forward_values(tf, root):
    @tf.custom_gradient
    def f(x):
        y, only_for_gradient = tf.exp(x), tf.sin(x)
        return y + 1, lambda g: g * y * x * only_for_gradient * [3.0, 4.0]

    return f


def with_variables(tf, root):
    @tf.custom_gradient
    def f(x):
        def gradient(g, variables):
            return g * root.w * 3, [g * x * variables[0]]

        return x * root.w, gradient

    return f


def nested(tf, root):
    inner = tf.function(forward_values(tf, root), autograph=False)
    return lambda x: inner(inner(x / 4) / 4) * root.w


def several(tf, root):
    @tf.custom_gradient
    def f(x, count):
        return (x * 2, x * 3), lambda a, b: (a * 7 + b * tf.cast(count, x.dtype), None)

    return lambda x: f(x, tf.size(x))[1]


def in_a_branch(tf, root):
    f = constant(tf, root)
    return lambda x: tf.cond(x[0] > 0, lambda: f(x), lambda: x)


def in_a_loop(tf, root):
    f = constant(tf, root)
    return lambda x: tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, f(y)), (0, x))[1]


def values_in_a_loop(tf, root):
    f = forward_values(tf, root)
    return lambda x: tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, f(y / 4)), (0, x))[1]


def from_outside(tf, root):
    def outer(x):
        scale = x * 9
        f = tf.custom_gradient(lambda y: (y * 2, lambda g: g * scale))
        return tf.function(f, autograph=False)(x)

    return outer


def eager_value(tf, root):
    scale = tf.constant([3.0, 4.0])  # TensorFlow loads this one, but cannot save it.
    return tf.custom_gradient(lambda x: (x * 2, lambda g: g * scale))


def recomputed(tf, root):
    f = constant(tf, root)
    return tf.recompute_grad(lambda x: f(x) * root.w)


def calling_itself(tf, root):
    f = tf.function(tf.custom_gradient(lambda x: (x * 2, lambda g: f(g) * 3)), autograph=False)
    return f


CASES = [constant, forward_values, with_variables, nested, several, in_a_branch, in_a_loop]


def build(tf, case):
    root = tf.Module()
    root.w = tf.Variable([5.0, 6.0])
    body = case(tf, root)
    root.f = tf.function(lambda x: body(x), [tf.TensorSpec([2])], autograph=False)
    return root


def gradients(tf, model):
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(X))
        y = model.f(x)
    return np.array([y, *tape.gradient(y, [x, model.w], unconnected_gradients="zero")])


def reloaded(saver, model, loader, folder, **options):
    saver.saved_model.save(model, str(folder), options=saver.saved_model.SaveOptions(**options))
    return loader.saved_model.load(str(folder))


@pytest.mark.parametrize("case", [*CASES, eager_value, recomputed])
def test_both_use_the_gradients_that_we_save(case, either, tensorflow, tmp_path):
    want = gradients(tensorflow, build(tensorflow, case))
    model = reloaded(tenfold, build(tenfold, case), either, tmp_path)
    np.testing.assert_allclose(gradients(either, model), want, rtol=1e-5)


@pytest.mark.parametrize("case", [values_in_a_loop, from_outside, calling_itself])
def test_harder_gradients_are_as_before_saving(case, tensorflow, tmp_path):
    model = reloaded(tenfold, original := build(tenfold, case), tenfold, tmp_path)
    want = gradients(tenfold, original)
    np.testing.assert_allclose(gradients(tenfold, model), want, rtol=1e-5)
    np.testing.assert_allclose(tensorflow.saved_model.load(str(tmp_path)).f(X), want[0], rtol=1e-5)


@pytest.mark.parametrize("case", [forward_values, with_variables, nested])
def test_we_use_loaded_gradients_and_save_them_again(case, either, tensorflow, tmp_path):
    want = gradients(tensorflow, build(tensorflow, case))
    model = reloaded(either, build(either, case), tenfold, tmp_path / "first")
    np.testing.assert_allclose(gradients(tenfold, model), want, rtol=1e-5)
    for tf in (tenfold, tensorflow):
        again = reloaded(tenfold, model, tf, tmp_path / "second")
        np.testing.assert_allclose(gradients(tf, again), want, rtol=1e-5)


def test_a_second_derivative_passes_through_a_loaded_gradient(tmp_path):
    def second(model):
        with tenfold.GradientTape() as outer:
            outer.watch(x := tenfold.constant(X))
            with tenfold.GradientTape() as inner:
                inner.watch(x)
                y = model.f(x)
            first = inner.gradient(y, x)
        return outer.gradient(first, x).numpy().tolist()

    model = build(tenfold, lambda tf, root: lambda x: tf.square(constant(tf, root)(x)))
    assert second(reloaded(tenfold, model, tenfold, tmp_path)) == second(model) == [50, 50]


def test_a_function_that_takes_gradients_is_saved(either, tmp_path):
    def training(tf, root):
        f = tf.function(lambda x: tf.square(forward_values(tf, root)(x)), autograph=False)
        return lambda x: tf.gradients(f(x), x)[0]

    model = build(tenfold, training)
    np.testing.assert_allclose(reloaded(tenfold, model, either, tmp_path).f(X), model.f(X), 1e-5)


def test_a_gradient_that_is_left_out_is_an_error_to_use(either, tensorflow, tmp_path):
    for tf in (tenfold, tensorflow):
        model = build(either, constant)
        model = reloaded(either, model, tf, tmp_path, experimental_custom_gradients=False)
        assert model.f(X).numpy().tolist() == [2, 4]
        if tf is tenfold or either is tenfold:  # TensorFlow's process still knows its own.
            with pytest.raises(LookupError, match="No gradient defined"):
                gradients(tf, model)


def test_a_gradient_that_cannot_be_traced_refuses_the_save(either, tmp_path):
    def eager_only(tf, root):
        return tf.custom_gradient(lambda x: (x * 2, lambda g: g.numpy()))

    with pytest.raises(ValueError, match="experimental_custom_gradients=False"):
        either.saved_model.save(build(either, eager_only), str(tmp_path))
