"""`layers`, `distributions` and other parts of research code, in both libraries."""

import glob
import importlib
import logging
from types import SimpleNamespace

import numpy as np
import pytest

import tenfold

pytestmark = pytest.mark.filterwarnings("ignore:.* is deprecated")
X = np.random.default_rng(0).normal(size=(2, 5, 6, 3)).astype("float32")


def layers(v1):
    if v1 is tenfold.compat.v1:
        return v1.layers
    # With Keras 3, TensorFlow has these only under private names.
    homes = [
        importlib.import_module(f"tensorflow.python.keras.legacy_tf_layers.{name}")
        for name in ("core", "convolutional", "pooling")
    ]
    return SimpleNamespace(**{name: x for home in homes for name, x in vars(home).items()})


@pytest.mark.parametrize(
    "source",
    [
        "L.dense(L.dense(x, 4, tf.nn.relu), 2, use_bias=False, kernel_regularizer=tf.nn.l2_loss)",
        "[L.dense(x[0, 0], 2, name='a'), L.dense(x[1, 0], 2, name='a', reuse=True)]",
        "[L.dense(x, 2), L.dense(x + 1, 2, reuse=True), L.dense(x, 1, trainable=False)]",
        "[(d := L.Dense(2, 'tanh', name='a'))(x), d.apply(-x), L.Dense(1, name='a')(x), d.kernel]",
        "L.conv2d(L.conv2d(x, 4, 3, 2, 'same'), 2, (1, 2), dilation_rate=2, activation=tf.tanh)",
        "[L.conv1d(x[0], 2, 3, 2, 'SAME'), L.conv3d(x[None], 2, 2)]",
        "[L.conv2d_transpose(x, 2, 3, 2), L.conv2d_transpose(x, 2, [1, 3], 2, 'same')]",
        "[L.separable_conv2d(x, 2, 3, depth_multiplier=2), L.separable_conv1d(x[0], 2, 2, 2)]",
        "[L.max_pooling2d(x, 2, 2), L.average_pooling1d(x[0], 4, 2, 'same'), L.flatten(x)]",
        "[L.dropout(x, 0.5), L.dropout(x, training=tf.constant(False)), L.dense(x, 1)]",
    ],
)
def test_layers(source, same):
    def program(v1, _):
        x = v1.placeholder(v1.float32, [None, None, 6, 3])
        with v1.variable_scope("net"):
            results = v1.nest.flatten(eval(source, {"tf": v1, "L": layers(v1), "x": x}))
        results += v1.losses.get_regularization_losses()
        variables = v1.global_variables()
        slopes = v1.gradients(results, [x, *v1.trainable_variables()])
        with v1.Session() as session:
            for v in variables:
                v.load(np.random.default_rng(0).normal(size=v.shape.as_list()) / 2, session)
            shapes = [str(y.shape.as_list()) for y in results]
            return [v.name for v in variables], shapes, session.run([results, slopes], {x: X})

    same(program)


def test_channels_may_come_first():
    v1, options = tenfold.compat.v1, {"kernel_initializer": tenfold.constant_initializer(0.1)}
    last = v1.layers.conv2d(X, 2, 3, **options)
    first = v1.layers.conv2d(X.transpose(0, 3, 1, 2), 2, 3, data_format="channels_first", **options)
    np.testing.assert_allclose(first, np.transpose(last, (0, 3, 1, 2)), rtol=1e-6)


@pytest.mark.parametrize("data", [X, X[0, 0]], ids=["fused", "plain"])
def test_batch_normalization_moves_its_averages_only_in_training(data):
    v1, axes = tenfold.compat.v1, tuple(range(data.ndim - 1))
    with v1.Graph().as_default(), v1.Session() as session:
        training = v1.placeholder(v1.bool, [])
        y = v1.layers.batch_normalization(data, momentum=0.75, training=training, name="n")
        names = [v.name for v in v1.global_variables()]
        assert names == ["n/gamma:0", "n/beta:0", "n/moving_mean:0", "n/moving_variance:0"]
        session.run(v1.global_variables_initializer())
        fetches = y, v1.get_collection(v1.GraphKeys.UPDATE_OPS)
        trained, *used = (session.run(fetches, {training: x})[0] for x in (True, False, False))
    expected = (data - data.mean(axes)) / np.sqrt(data.var(axes) + 1e-3)
    np.testing.assert_allclose(trained, expected, atol=1e-5)
    variance = 0.75 + 0.25 * data.var(axes, ddof=int(data.ndim == 4))
    for each in used:
        expected = (data - 0.25 * data.mean(axes)) / np.sqrt(variance + 1e-3)
        np.testing.assert_allclose(each, expected, atol=1e-5)


def test_distributions(same):
    def program(v1, _):
        v1.set_random_seed(1)
        d, x = v1.distributions, v1.constant(X[0, 0])
        normal, choice = d.Normal(x, v1.exp(x[0])), d.Categorical(x)
        pairs = (normal, d.Normal(0.0, 2.0)), (choice, d.Categorical(probs=[0.2, 0.3, 0.5]))
        results = [
            [a.sample(2, 3), b.sample(seed=4), a.entropy(), a.mode(), d.kl_divergence(a, b)]
            for a, b in pairs
        ]
        results += [normal.prob(0.5), normal.cdf(x[1]), normal.variance(), choice.prob([[1], [2]])]
        with v1.Session() as session:
            return session.run(results), [str(x.shape) for x in results[0] + results[1]]

    same(program)


@pytest.mark.parametrize("options", [{}, {"partition_strategy": "div"}])
def test_lookups_in_shards(options, same):
    def program(v1, _):
        shards = [v1.constant(x) for x in (X[0, 0, :3], X[0, 1, :2], X[0, 2, :2])]
        ids = v1.constant([[6, 0, 4], [2, 0, 5]], v1.int64)
        sample = ids[0], v1.ones([2, 1]), v1.ones([3])
        arguments = shards, [x[:, 0] for x in shards], ids[:, :1], X[1, 0, :2], 3, 7, 1, sample
        results = [
            v1.nn.embedding_lookup(shards, ids, **options),
            v1.nn.embedding_lookup_sparse(shards, v1.sparse.from_dense(ids), None, **options),
            v1.nn.nce_loss(*arguments, **options),
        ]
        with v1.Session() as session:
            return session.run(results)

    same(program)


@pytest.mark.parametrize("switch", ["enable_control_flow_v2", "disable_control_flow_v2"])
def test_when_branches_unwrap_a_list_of_one(switch, same):
    def program(v1, _):
        def kinds():
            yes, one = v1.constant(True), lambda: [v1.constant(1)]
            found = v1.cond(yes, one, one), v1.cond(yes, one, one, True), v1.case([(yes, one)], one)
            return [isinstance(x, list) for x in found]

        getattr(v1, switch)()
        try:
            seen = [kinds()]
            v1.function(lambda: seen.append(kinds()), autograph=False).get_concrete_function()
            return seen, v1.control_flow_v2_enabled()
        finally:
            v1.enable_control_flow_v2()

    same(program)


def test_gradients_are_checked_in_a_session(same):
    def program(v1, _):
        x, z = v1.constant(X[0, 0, :2], v1.float64), v1.constant([1.0, 2.0, 3.0], v1.float64)
        y = v1.reduce_sum(v1.sin(x) * z, 1)
        starts = [np.float64(X[1, 0, :2]), np.ones(3)]
        with v1.Session():
            pairs = v1.test.compute_gradient([x, z], [[2, 3], [3]], y, [2], starts)
            return pairs, v1.test.compute_gradient_error(x, [2, 3], y, [2]) < 1e-5

    same(program)


def test_monitored_training_writes_summaries_and_tells_listeners(same):
    def program(v1, folder):
        step, heard = v1.train.get_or_create_global_step(), []
        v1.summary.scalar("rate", 0.5)

        class Listener(v1.train.CheckpointSaverListener):
            def after_save(self, session, value):
                heard.append(value)
                return value == 6

        advance = step.assign_add(1)
        hook = v1.train.CheckpointSaverHook(folder, save_steps=3, listeners=[Listener()])
        with v1.train.MonitoredTrainingSession(
            hooks=[hook], summary_dir=folder, save_summaries_steps=100, max_wait_secs=1
        ) as session:
            while not session.should_stop():
                session.run(advance)
        v1.summary.FileWriterCache.clear()
        events = v1.train.summary_iterator(*glob.glob(f"{folder}/events*"))
        return heard, [(e.step, x.tag, x.simple_value) for e in events for x in e.summary.value]

    same(program)


def test_old_names_of_kernels_and_initializers(same):
    def program(v1, _):
        v1.set_random_seed(1)
        kernel, ones = v1.uniform_unit_scaling_initializer(2.0, 3)([2, 2, 3, 3]), [1] * 4
        results = [
            v1.nn.depthwise_conv2d_native(X, kernel, ones, "SAME"),
            v1.nn.conv2d_backprop_input(X.shape, kernel, X, ones, "SAME"),
            v1.nn.conv2d_backprop_filter(X, kernel.shape, X, ones, "SAME"),
            v1.nn.weighted_cross_entropy_with_logits(targets=X, logits=X, pos_weight=2.0),
            v1.nn.moments(v1.constant(X[:1]), []),
        ]
        with v1.Session() as session:
            return session.run(results)

    same(program)


def test_logging_counts_the_calls_of_each_line(caplog):
    log = tenfold.compat.v1.logging
    tenfold.get_logger().addHandler(caplog.handler)
    try:
        for n in range(4):
            log.log_every_n(logging.ERROR, "every %d", 3, n)
            log.log_first_n(logging.ERROR, "first %d", 2, n)
    finally:
        tenfold.get_logger().removeHandler(caplog.handler)
    assert set(caplog.messages) == {"every 0", "first 0", "first 1", "every 3"}


@pytest.mark.parametrize("kind", ["Adam", "RMSProp", "Adagrad", "Ftrl"])
def test_state_is_initialized_free_of_control_dependencies(kind, same):
    def program(v1, _):
        x, w = v1.placeholder(v1.float32, []), v1.Variable([1.0, 2.0])
        with v1.control_dependencies([x * 2]):
            steps = [
                getattr(v1.train, f"{kind}Optimizer")(0.1).minimize(v1.nn.l2_loss(w)),
                v1.train.ExponentialMovingAverage(0.5).apply([w, x]),
                v1.metrics.mean(x)[1],
                v1.train.get_or_create_global_step().assign_add(1),
            ]
            with v1.init_scope():
                free = v1.constant(3)
        with v1.Session() as session:
            session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
            session.run(steps, {x: 1.0})
            return session.run([w, free])

    same(program)


def test_a_sparse_placeholders_shape_may_be_a_tensor(same):
    def program(v1, _):
        x = v1.sparse_placeholder(v1.float32, v1.constant([2, 3], v1.int64))
        with v1.Session() as session:
            return str(x.shape), session.run(v1.sparse.to_dense(x), {x: ([[1, 2]], [5], [2, 3])})

    same(program)


def test_averages_of_tensors_may_be_debiased(same):
    def program(v1, _):
        x, w = v1.placeholder(v1.float32, [2], name="x"), v1.Variable([1.0, 2.0], name="w")
        averages = v1.train.ExponentialMovingAverage(0.75, zero_debias=True)
        step, seen = averages.apply([x, w]), []
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            for value in X[0, 0, :3, :2]:
                session.run(step, {x: value})
                seen.append(session.run([averages.average(x), averages.average(w)]))
        return seen, sorted(v.name for v in v1.global_variables())

    same(program)


def test_a_subclass_of_adam_may_wrap_its_updates(same):
    def program(v1, _):
        class Scaled(v1.train.AdamOptimizer):
            def _create_slots(self, var_list):
                super()._create_slots(var_list)
                self._create_non_slot_variable(3.0, "scale", var_list[0])
                for var in var_list:
                    self._get_or_make_slot(var, v1.ones(var.shape), "offset", self._name)

            def _changed(self, grad):
                return grad * self._get_non_slot_variable("scale", v1.get_default_graph())

            def _resource_apply_dense(self, grad, var):
                grad = self._changed(grad) + self.get_slot(var, "offset") * self._beta1_t
                return super()._resource_apply_dense(grad, var)

            def _resource_apply_sparse(self, grad, var, indices):
                return super()._resource_apply_sparse(self._changed(grad), var, indices)

        def ones(shape, dtype, partition_info):
            return v1.ones(shape, dtype)

        a, b = (v1.get_variable(name, [3], initializer=ones) for name in "ab")
        step = Scaled(0.1, epsilon=1.0).minimize(v1.reduce_sum(a * v1.gather(b, [0, 0, 2])))
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            session.run(step)
            return session.run({v.name: v for v in v1.global_variables()})

    same(program)


def test_an_optimizers_own_old_methods_are_not_passed_over():
    class Halved(tenfold.compat.v1.train.GradientDescentOptimizer):
        def _apply_dense(self, grad, var):
            return super()._apply_dense(grad * 0.5, var)

    w = tenfold.Variable(4.0)
    Halved(1.0).apply_gradients([(tenfold.constant(2.0), w)])
    assert float(w) == 3


def test_branches_that_return_ops_can_be_run(same):
    def program(v1, _):
        n, flag = v1.Variable(0), v1.placeholder(v1.bool, [])

        def bump():
            return v1.group(n.assign_add(1))

        steps = v1.cond(flag, bump, v1.no_op), v1.switch_case(v1.to_int32(flag), [v1.no_op, bump])
        made = bump()
        outside = v1.cond(flag, lambda: made, v1.no_op)
        with v1.Session() as session:
            session.run(n.initializer)
            seen = [session.run(step, {flag: x}) for x in (True, False, True) for step in steps]
            session.run(outside, {flag: True})
            return seen, session.run(n)

    same(program)
