"""TensorFlow 1 programs, run in both libraries."""

import inspect
import operator
import threading

import numpy as np
import pytest

import tenfold
from tenfold.api.compat.v1 import aliases, nn

ours = tenfold.compat.v1
X = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")
Y = (X > 0.2).astype("float32")

NAMESPACES = """
v1 v1.debugging v1.gfile v1.image v1.io v1.linalg v1.losses v1.manip v1.math v1.metrics v1.nn
v1.ragged v1.random v1.sets v1.signal v1.sparse v1.strings v1.summary v1.train
"""
OPTIMIZERS = """
GradientDescentOptimizer(0.1)
MomentumOptimizer(0.1, 0.9, use_nesterov=True)
AdagradOptimizer(0.1)
AdadeltaOptimizer(1.0)
RMSPropOptimizer(0.1, momentum=0.5)
RMSPropOptimizer(0.1, centered=True)
AdamOptimizer(0.1)
FtrlOptimizer(0.1, -0.4, 0.2, 0.01, 0.02)
ProximalAdagradOptimizer(0.1, 0.2, 0.01, 0.02)
"""
EXPRESSIONS = """
[f(0.1, 7, 3, 0.5, True) for f in (t.exponential_decay, t.natural_exp_decay, t.inverse_time_decay)]
[t.polynomial_decay(0.1, s, 5, cycle=c) for s in (0, 3, 7) for c in (False, True)]
t.cosine_decay(0.1, 2, 5, 0.1), [t.piecewise_constant(s, [2, 4], [1.0, 0.5, 0.1]) for s in (2, 5)]
[f(Y, X, Y) for f in (L.absolute_difference, L.mean_squared_error, L.huber_loss, L.hinge_loss)]
L.log_loss(Y, tf.sigmoid(X)), L.cosine_distance(Y, X, 1), L.sigmoid_cross_entropy(Y, X, 2.0, 0.1)
L.softmax_cross_entropy(Y, X, label_smoothing=0.1), L.get_total_loss()
L.sparse_softmax_cross_entropy([[0], [1], [2], [0]], X, [1, 0, 2, 1], reduction=L.Reduction.MEAN)
[f(Y, X > 0)[1] for f in (M.accuracy, M.precision, M.recall, M.false_positives, M.true_negatives)]
M.mean(X, Y)[1], M.root_mean_squared_error(Y, X)[1], M.mean_absolute_error(Y, X)[1]
tf.reduce_sum(X, reduction_indices=1, keep_dims=True), tf.argmax(X, dimension=1), tf.to_int32(X)
tf.where(X[:, 0] > 0, X, Y), tf.div(-7, 2), tf.log(Y + 1), tf.expand_dims(X, dim=0), tf.size(X, "n")
tf.nn.dropout(X, 1.0), tf.nn.moments(tf.constant(X), [0], keep_dims=True), tf.nn.softmax(X, dim=0)
tf.nn.conv2d(X[None, ..., None], filter=X[:2, :2, None, None], strides=[1] * 4, padding="SAME")
tf.nn.max_pool(X[None, ..., None], [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
[tf.image.resize_images(X[..., None], [5, 7], method) for method in range(4)]
tf.glorot_uniform_initializer(1)([2, 3]), tf.glorot_normal_initializer(2)([2, 2, 3])
tf.random_normal([3], seed=1), tf.truncated_normal_initializer(seed=1)([3])
tf.assign_add(tf.Variable(X), Y), tf.scatter_update(tf.Variable(X), [1], Y[:1])
tf.Variable(tf.Variable(X).initial_value * 2), tf.report_uninitialized_variables()
tf.while_loop(lambda i: i < 3, lambda i: i + 1, [tf.constant(0)]) + 1
tf.batch_gather(X.reshape(2, 3, 2), [[2, 0], [1, 1]]), tf.random.poisson(3.0, [2], seed=1)
tf.confusion_matrix([0, 1], [1, 1], 2, tf.int64), tf.sparse.segment_sum(X, [0, 2], [0, 0], "n", 2)
tf.batch_to_space(tf.space_to_batch(X[None, ..., None], [[0, 0], [0, 1]], 2), [[0, 0], [0, 1]], 2)
tf.nn.pool(X[None], [2], "MAX", "VALID", [2]), tf.nn.crelu(X, "n", 0)
tf.nn.erosion2d(X[None, ..., None], X[:2, :2, None], [1] * 4, [1] * 4, "SAME")
tf.nn.dilation2d(X[None, ..., None], X[:2, :2, None], [1] * 4, [1] * 4, "SAME")
tf.nn.embedding_lookup_sparse(X, tf.sparse.from_dense([[1, 2]]), None, "mod", "n", "sum")
tf.image.draw_bounding_boxes(X[None, ..., None], [[[0, 0, 1, 1]]])
tf.image.sample_distorted_bounding_box([9, 9, 1], [[[0, 0, 1, 1]]], 1, 2)[:]
tf.image.resize_images(np.uint8(Y[..., None]), [4, 3])
tf.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), [0, tf.Variable(X) + 0])
"""


def outcome(tf, program):
    with tf.Graph().as_default(), tf.Session() as sess:
        return tenfold.nest.flatten(program(tf, sess))


def assert_same(tensorflow, program):
    expected = outcome(tensorflow.compat.v1, program)
    for found, wanted in zip(outcome(ours, program), expected, strict=True):
        if np.asarray(wanted).dtype.kind == "f":
            np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-6, strict=True)
        else:
            np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize("line", EXPRESSIONS.strip().splitlines())
def test_expressions(tensorflow, line):
    def program(tf, sess):
        names = {"tf": tf, "t": tf.train, "L": tf.losses, "M": tf.metrics, "X": X, "Y": Y}
        fetches = eval(line, names | {"np": np})
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        return sess.run(fetches), [v.name for v in tf.global_variables() + tf.local_variables()]

    assert_same(tensorflow, program)


@pytest.mark.parametrize("optimizer", OPTIMIZERS.strip().splitlines())
def test_dense_and_sparse_training_with_averages(tensorflow, optimizer):
    def program(tf, sess):
        table, weights = tf.Variable(X, name="table"), tf.get_variable("w", initializer=X[:3])
        loss = tf.reduce_sum(tf.tanh(tf.nn.embedding_lookup(table, [0, 2, 0]) @ weights))
        step = tf.train.get_or_create_global_step()
        with tf.control_dependencies([eval(optimizer, {}, _Names(tf.train)).minimize(loss, step)]):
            train = tf.train.ExponentialMovingAverage(0.9, step).apply()
        sess.run(tf.global_variables_initializer())
        for _ in range(3):
            sess.run(train)
        return sess.run(tf.global_variables()), [v.name for v in tf.global_variables()]

    assert_same(tensorflow, program)


class _Names(dict):
    def __init__(self, module):
        self.module = module

    def __missing__(self, name):
        return getattr(self.module, name)


def test_scopes(tensorflow):
    def program(tf, sess):
        def layer():
            with tf.variable_scope(None, "layer"):
                return tf.get_variable("w", [2])

        with tf.variable_scope("a", regularizer=tf.nn.l2_loss) as scope:
            made = [layer(), layer(), tf.Variable(1.0), tf.Variable(2.0)]
        with tf.variable_scope("a", reuse=True):
            made += [layer(), layer(), tf.Variable(1.0)]
            with pytest.raises(ValueError, match="does not exist"):
                layer()
        with tf.variable_scope(scope), pytest.raises(ValueError, match="already exists"):
            layer()
        with tf.variable_scope("b"), tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
            made += [tf.get_variable("c", []), tf.get_variable("c")]
        penalties = len(tf.losses.get_regularization_losses())
        return [v.name for v in made], penalties, made.index(made[5])

    assert_same(tensorflow, program)


@pytest.mark.parametrize("we_write", [True, False])
def test_each_restores_trains_and_freezes_what_the_other_saves(tensorflow, tmp_path, we_write):
    tf, other = (ours, tensorflow.compat.v1)[:: 1 if we_write else -1]
    with tf.Graph().as_default(), tf.Session() as sess:
        rows = tf.gather(tf.Variable(X), tf.placeholder_with_default([0, 2], [None]))
        loss = tf.reduce_sum(tf.square(rows * tf.Variable(2.0)), name="loss")
        train = tf.train.AdamOptimizer(0.1).minimize(loss)
        saver = tf.train.Saver(max_to_keep=2)
        sess.run(tf.global_variables_initializer())
        for step in range(3):
            saver.save(sess, str(tmp_path / "model"), step)
            sess.run(train)
        expected = sess.run(loss)
    assert sorted(path.name for path in tmp_path.glob("*.meta")) == ["model-1.meta", "model-2.meta"]
    with other.Graph().as_default(), other.Session() as sess:
        path = other.train.latest_checkpoint(str(tmp_path))
        saver = other.train.import_meta_graph(f"{path}.meta")
        saver.restore(sess, path)
        sess.run(other.get_collection("train_op"))
        again = saver.save(sess, str(tmp_path / "again"))
        frozen = other.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["loss"])
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(f"{again}.meta").restore(sess, again)
        tf.import_graph_def(tf.GraphDef.FromString(frozen.SerializeToString()))
        np.testing.assert_allclose(sess.run(["loss:0", "import/loss:0"]), expected, rtol=1e-5)


def test_old_shapes_are_seen_only_by_the_program():
    ours.disable_v2_tensorshape()
    try:
        with ours.Graph().as_default():
            x = ours.placeholder(ours.float32, [None, 3])
            assert [size.value for size in x.shape] == [None, 3]
            assert ours.reshape(x, [-1, x.shape[1]]).shape.as_list() == [None, 3]
            assert (2 * x.shape[1] * x.shape[1]).value == 18
            assert ours.nn.dropout(x, ours.placeholder(ours.float32)).shape[1].value == 3
            assert ours.zeros([x.shape[1], 2]).shape[0].value == 3
    finally:
        ours.enable_v2_tensorshape()
    assert x.shape[0] is None


@pytest.mark.parametrize("table", [aliases.TOP_LEVEL, nn._TABLE])
def test_aliases_pass_on_parameters_that_exist(table):
    for name, entry in table.items():
        path, *parameters = entry.split()
        if parameters:
            taken = inspect.signature(operator.attrgetter(path)(tenfold)).parameters
            passed = {each.partition("=")[0].rpartition(">")[2] for each in parameters}
            assert passed <= {"", *taken}, name


def positional(function):
    found = inspect.signature(function).parameters.values()
    return [each.name for each in found if each.kind <= each.POSITIONAL_OR_KEYWORD]


@pytest.mark.parametrize("path", NAMESPACES.split())
def test_positional_arguments_mean_what_they_do_in_tensorflow(tensorflow, path):
    found, wanted = (operator.attrgetter(path)(tf.compat) for tf in (tenfold, tensorflow))
    names = [x for x in dir(wanted) if x[0] != "_" and inspect.isfunction(getattr(found, x, None))]
    pairs = {x: (positional(getattr(found, x)), positional(getattr(wanted, x))) for x in names}
    differing = {x for x, (a, b) in pairs.items() if a[: len(b)] != b[: len(a)]}
    assert names and differing <= {"device", "import_graph_def", "stateless_shuffle"}


def test_eager_control_flow_gives_a_lone_result_bare(tensorflow):
    def program(tf):
        one, bodies = tf.constant(1), [lambda i: i + 1, lambda i: [i + 1]]
        results = [tf.while_loop(lambda i: i < 3, body, [one]) for body in bodies]
        results += [tf.cond(one > 0, lambda: [one], lambda: [one], x) for x in (False, True)]
        return [isinstance(result, list) for result in results]

    assert program(ours) == program(tensorflow.compat.v1)


def test_a_graphs_variable_keeps_its_synchronization(tensorflow):
    def program(tf):
        with tf.Graph().as_default():
            when, how = tf.VariableSynchronization.ON_READ, tf.VariableAggregation.SUM
            variable = tf.Variable(1.0, synchronization=when, aggregation=how)
            return variable.trainable, variable.synchronization.name, variable.aggregation.name

    assert program(tenfold) == program(tensorflow)


def test_a_thread_feeds_batches_through_a_small_queue(tensorflow):
    def program(tf, sess):
        queue = tf.FIFOQueue(2, [tf.float32, tf.string], [[3], []], ["x", "label"])
        fill, close = queue.enqueue_many({"x": X, "label": list("abcd")}), queue.close()
        one = queue.enqueue({"x": Y[0], "label": "e"})
        feeder = threading.Thread(target=lambda: [sess.run(op) for op in (fill, one, close)])
        feeder.start()
        batch = queue.dequeue_many(3)
        results = [sess.run(queue.dequeue()), sess.run(batch), batch["x"].shape.as_list()]
        feeder.join()
        with pytest.raises(tf.errors.OutOfRangeError):
            sess.run(batch)
        with pytest.raises(tf.errors.CancelledError):
            sess.run(one)
        results += sess.run([queue.size(), queue.is_closed(), queue.dequeue_many(0)])
        return results, sess.run(queue.dequeue_up_to(3))

    assert_same(tensorflow, program)


def test_eager_queues_and_optimizers(tensorflow):
    def program(tf):
        first, second = tf.FIFOQueue(5, tf.int32), tf.FIFOQueue(5, tf.int32)
        first.enqueue_many([[1, 2]])
        variable, optimizer = tf.Variable(X), tf.train.AdamOptimizer(0.1)
        for _ in range(2):
            optimizer.minimize(lambda: tf.reduce_sum(variable * variable))
        return [first.dequeue(), first.size(), second.size(), *variable[0]]

    np.testing.assert_allclose(program(ours), program(tensorflow.compat.v1), rtol=1e-5)


def test_variables_in_loops_branches_and_feeds(tensorflow):
    def program(tf, sess):
        def body(i, x):
            with tf.variable_scope("cell", reuse=tf.AUTO_REUSE):
                return i + 1, tf.tanh(x @ tf.get_variable("w", initializer=X[:3]))

        training = tf.placeholder_with_default(True, [])
        _, y = tf.while_loop(lambda i, x: i < 3, body, [0, tf.constant(X)])
        count = tf.Variable(1.0, False)
        scale = tf.cond(training, lambda: tf.assign_add(count, 1.0), lambda: count * 1)
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(y) * scale)
        tf.global_variables_initializer().run()
        count.load(2.0)
        train.run()
        train.run({training: False})
        return [v.eval() for v in tf.global_variables()]

    assert_same(tensorflow, program)


def test_a_variable_of_tensorflow_2_joins_the_graph_that_it_is_made_in():
    with ours.Graph().as_default(), ours.Session() as sess:
        variable = tenfold.Variable([1.0], name="v")
        assert isinstance(variable, ours.Variable)
        with pytest.raises(tenfold.errors.FailedPreconditionError):
            sess.run(variable)
        sess.run(ours.global_variables_initializer())
        assert sess.run(variable.assign_add([2.0])) == [3.0]


def test_results_have_the_names_that_programs_fetch(tensorflow):
    def names(tf):
        with tf.Graph().as_default():
            x = tf.placeholder("float32", [2, 2], name="x")
            made = [x + x, tf.add(x, x), x * x, tf.multiply(x, x), x * x, tf.divide(x, x), x / x]
            made += [tf.clip_by_value(x, 0, 1), tf.nn.l2_normalize(x), tf.random_normal([2])]
            return [each.name for each in (*made, tf.identity(x, name="X"), tf.div(x, x))]

    assert names(ours) == names(tensorflow.compat.v1)
