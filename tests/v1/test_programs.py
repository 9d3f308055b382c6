"""Recurrent cells, input queues, monitored sessions and exports, in both libraries."""

import importlib
import os

import numpy as np
import pytest

import tenfold

X = np.random.default_rng(0).normal(size=(3, 4, 2)).astype("float32")


def cells(v1):
    if v1 is tenfold.compat.v1:
        return v1.nn.rnn_cell
    # With Keras 3, TensorFlow has these only under a private name.
    return importlib.import_module("tensorflow.python.keras.layers.legacy_rnn.rnn_cell_impl")


@pytest.mark.parametrize(
    "source",
    [
        "[c.GRUCell(2)(x[0], x[1])[0] for _ in range(2)]",
        "nn.dynamic_rnn(c.BasicLSTMCell(3), x, [4, 1, 2], dtype=x.dtype)",
        "nn.dynamic_rnn(c.MultiRNNCell([c.GRUCell(2), c.ResidualWrapper(c.BasicRNNCell(2))]), x, "
        "dtype=x.dtype, time_major=True)",
        "nn.bidirectional_dynamic_rnn(c.LSTMCell(3, True, 0.3, num_proj=2), "
        "c.DropoutWrapper(c.GRUCell(1)), x, [4, 0, 2], dtype=x.dtype)",
        "nn.static_bidirectional_rnn(c.GRUCell(2), c.BasicLSTMCell(2), [x[:, 0], x[:, 1]], "
        "dtype=x.dtype, sequence_length=[2, 1, 2])",
    ],
)
def test_recurrent_networks(source, same):
    def program(v1, _):
        x = v1.placeholder(v1.float32, [None, None, 2])
        results = eval(source, {"nn": v1.nn, "c": cells(v1), "x": x})
        variables = sorted(v1.trainable_variables(), key=lambda v: v.name)
        slopes = v1.gradients(v1.nest.flatten(results), variables)
        with v1.Session() as session:
            for v in variables:
                v.load(np.random.default_rng(0).normal(size=v.shape.as_list()) / 2, session)
            return [v.name for v in variables], session.run([results, slopes], {x: X})

    same(program)


def test_templates_share_their_variables(same):
    def program(v1, _):
        def scaled(x):
            return x * v1.get_variable("w", initializer=3.0)

        first, second = (v1.make_template("scaled", scaled) for _ in range(2))
        results = [first(1.0), first(2.0), second(4.0)]
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            return session.run(results), [v.name for v in v1.global_variables()]

    same(program)


def test_sparse_and_ragged_feeds_and_fetches(same):
    def program(v1, _):
        v1.ragged.range([2])  # which must not take the place of Python's in that module
        sparse, ragged = v1.sparse_placeholder(v1.float32), v1.ragged.placeholder(v1.int64, 1, [])
        (slices,) = v1.gradients(v1.gather(table := v1.constant(X), [2]), table)
        feeds = {
            sparse: v1.SparseTensorValue([[0, 1]], [2.0], [2, 2]),
            ragged: v1.ragged.constant_value([[1], [], [2, 3]]),
        }
        found = v1.Session().run({"a": sparse * 2.0, "b": [ragged + 1, slices]}, feeds)
        return found["a"], found["a"].values, found["b"][0].to_list(), found["b"][1].indices

    same(program)


def test_gradients_can_be_overridden(same):
    def program(v1, _):
        v1.RegisterGradient("TestTripled")(lambda op, slope: 3 * slope * op.inputs[0])
        x, graph = v1.constant([0.4, -1.6]), v1.get_default_graph()
        with graph.gradient_override_map({"Round": "Identity", "Relu": "TestTripled"}):
            ys = [v1.round(x), v1.nn.relu(x)]
        return v1.Session().run([v1.gradients(y, x) for y in [*ys, v1.nn.relu(x)]])

    same(program)


def test_area_under_the_curve(same):
    def program(v1, _):
        labels, scores = X[..., 0] > 0, 1 / (1 + np.exp(-X.sum(-1)))
        pairs = [
            v1.metrics.auc(labels, scores),
            v1.metrics.auc(labels, scores, abs(X[:, :1, 0]), 7, curve="PR"),
            v1.metrics.auc(labels, scores, summation_method="minoring", thresholds=[0.5, 0.2]),
        ]
        session = v1.Session()
        session.run(v1.local_variables_initializer())
        return session.run([update for _, update in pairs])

    same(program)


@pytest.mark.parametrize("shuffled", [False, True])
def test_queue_runners_give_every_row_of_every_epoch(shuffled, same):
    def program(v1, _):
        row = v1.train.slice_input_producer([np.arange(5), np.arange(5) * 2], 2, shuffled)
        if shuffled:
            batch = v1.train.shuffle_batch(row, 4, 8, 3, 2, allow_smaller_final_batch=True)
        else:
            batch = v1.train.batch(row, 4, allow_smaller_final_batch=True)
        rows = []
        with v1.train.MonitoredSession() as session:
            while not session.should_stop():
                rows += np.transpose(session.run(batch)).tolist()
        return sorted(rows) if shuffled else rows

    same(program)


def test_a_threads_error_reaches_the_join():
    v1 = tenfold.compat.v1
    with tenfold.Graph().as_default(), v1.Session() as session:
        v1.train.batch([v1.check_numerics(v1.constant(np.nan), "bad row")], 2)
        coordinator = v1.train.Coordinator()
        threads = v1.train.start_queue_runners(session, coordinator)
        with pytest.raises(tenfold.errors.InvalidArgumentError, match="bad row"):
            coordinator.join(threads)
    assert not any(thread.is_alive() for thread in threads)


def test_training_resumes_from_its_folder(same):
    def train(v1, folder):
        with v1.Graph().as_default():
            w, step = v1.Variable(4.0, name="w"), v1.train.get_or_create_global_step()
            op = v1.train.GradientDescentOptimizer(0.1).minimize(w * w, step)
            final = v1.train.FinalOpsHook([w, step])
            hooks = [v1.train.StopAtStepHook(3), v1.train.NanTensorHook(w), final]
            hooks.append(v1.train.LoggingTensorHook({"w": w}, every_n_iter=2))
            with v1.train.MonitoredTrainingSession(checkpoint_dir=folder, hooks=hooks) as session:
                while not session.should_stop():
                    session.run(op)
        return final.final_ops_values

    def program(v1, folder):
        runs = [train(v1, folder) for _ in range(2)]
        with v1.variable_scope("new"):
            w = v1.get_variable("w", [])
        v1.train.init_from_checkpoint(folder, {"/": "new/"})
        session = v1.Session()
        session.run(v1.global_variables_initializer())
        return runs, session.run(w), v1.train.checkpoint_exists(f"{folder}/model.ckpt-6")

    same(program)


def test_a_built_model_loads_in_both(tensorflow, tmp_path):
    v1, folder = tenfold.compat.v1, str(tmp_path / "model")
    (tmp_path / "note.txt").write_text("hello")
    with tenfold.Graph().as_default(), v1.Session() as session:
        x, w = v1.placeholder(v1.float32, [None]), v1.Variable(3.0)
        v1.add_to_collection("asset_filepaths", path := v1.constant(str(tmp_path / "note.txt")))
        outputs = {"y": x * w, "note": v1.read_file(path)}
        session.run(w.initializer)
        v1.saved_model.simple_save(session, folder, {"x": x}, outputs)
        with pytest.raises(AssertionError, match="already exists"):
            v1.saved_model.builder.SavedModelBuilder(folder)
    assert os.listdir(f"{folder}/assets") == ["note.txt"]
    for tf in tenfold, tensorflow:
        model = tf.saved_model.load(folder)
        found = model.signatures["serving_default"](x=tf.constant([2.0]))
        assert (found["y"].numpy().tolist(), found["note"].numpy()) == ([6.0], b"hello")


def test_initializers(same):
    def program(v1, _):
        q = v1.orthogonal_initializer(2.0)([2, 5])
        filled = v1.initializers.constant([1, 2, 3])([2, 2])
        return v1.Session().run([v1.matmul(q, q, transpose_b=True), filled])

    same(program)


def test_a_folders_latest_checkpoint_can_be_chosen(same):
    def program(v1, folder):
        v1.train.update_checkpoint_state(folder, f"{folder}/b", [f"{folder}/a"])
        paths = v1.train.get_checkpoint_state(folder).all_model_checkpoint_paths
        state = v1.train.generate_checkpoint_state_proto("runs", "runs/b", ["/a"], [1.0, 2.0])
        return [path.removeprefix(folder) for path in paths], str(state)

    same(program)
