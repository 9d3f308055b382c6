"""`tf.saved_model.save`: what Tenfold writes, TensorFlow and Tenfold load and save again."""

import collections
import os

import numpy as np
import pytest

import tenfold
from tests.outcomes import assert_same, plain

X = np.arange(6, dtype=np.float32).reshape(2, 3)
WORDS = np.array([b"b", b"new", b"z"], object)
Pair = collections.namedtuple("Pair", "low high")


def build(tf, vocabulary):
    matrix, words = tf.TensorSpec([None, 3], name="x"), tf.TensorSpec([None], tf.string)
    lookup = tf.lookup

    class Model(tf.Module):
        def __init__(self):
            self.w = tf.Variable(X.T, name="w")
            self.calls = tf.Variable(0, trainable=False)
            self.layers = [tf.Variable(1.0), "not saved", {"bias": tf.Variable([2.0, 3.0])}]
            self.child = tf.Module()
            self.child.parent = self
            self.offset = tf.constant([10.0, 20.0])
            self.file = tf.saved_model.Asset(vocabulary)
            lines = lookup.TextFileInitializer(vocabulary, tf.string, -2, tf.int64, -1)
            self.lines = lookup.StaticVocabularyTable(lines, 3)
            pairs = lookup.KeyValueTensorInitializer(["z"], [0.5])
            self.fixed = lookup.StaticHashTable(pairs, -1.0)
            self.tables = [
                lookup.experimental.MutableHashTable(tf.string, tf.int32, -1) for _ in "ab"
            ]
            self.tables[0].insert(["new"], [7])

        @tf.function(input_signature=[matrix])
        def __call__(self, x):
            return x @ self.w + self.offset + self.layers[2]["bias"]

        @tf.function(input_signature=[matrix, tf.TensorSpec([], tf.int32)])
        def serve(self, x, steps):
            self.calls.assign_add(1)
            y = self(x)
            for step in tf.range(steps):
                if step > 0:
                    y += self.layers[0]
            return {"y": y, "calls": self.calls.read_value(), "same": x}

        @tf.function(input_signature=[words])
        def find(self, keys):
            found = [table.lookup(keys) for table in (self.lines, self.fixed, *self.tables)]
            return *found, tf.io.read_file(self.file)

        @tf.function
        def scaled(self, x, double=False, *, shift=1):
            return (x + x if double else x) + shift

        @tf.function
        def nested(self, inputs, *rest, **named):
            return Pair(inputs["b"][0] - inputs["a"] * rest[0], [None, {"z": named["z"]}])

        @tf.function(input_signature=[tf.RaggedTensorSpec([None, None], tf.int32)])
        def ragged(self, x):
            sparse = tf.SparseTensor([[0]], x.flat_values[:1], [4])
            return x.with_flat_values(x.flat_values + 1), sparse

    model = Model()
    model.scaled(tf.constant(X))
    model.scaled(tf.constant(X), double=True, shift=2)
    one = tf.constant(1.0)
    model.nested({"a": one, "b": [one]}, one, z=one)
    model.bare = model.scaled.get_concrete_function(tf.TensorSpec([2]))
    return model


def signatures(model):
    return {"serving_default": model.serve, "find": model.find, "ragged": model.ragged}


def use(tf, model):
    x, words, (a, b, c) = tf.constant(X), tf.constant(WORDS), map(tf.constant, [2.0, 3.0, 5.0])
    with tf.GradientTape() as tape:
        y = model(x)
    ragged = tf.RaggedTensor.from_row_splits([1, 2, 3], [0, 2, 3])
    return [
        [y, tape.gradient(y, model.w), model.child.parent.layers[0], model.calls.trainable],
        [model.scaled(x), model.scaled(x, True, shift=2), model.bare(x[0, :2])],
        [model.nested({"b": [a], "a": b}, c, z=a), model.ragged(ragged), model.find(words)],
        model.signatures["serving_default"](x=x, steps=tf.constant(3)),
        model.signatures["find"](words),
        {key: sorted(f.structured_input_signature[1]) for key, f in model.signatures.items()},
    ]


@pytest.fixture(scope="module")
def saved(tensorflow, tmp_path_factory):
    """The folder of the model as each library wrote it."""
    root, folders = tmp_path_factory.mktemp("exports"), {}
    for tf in tenfold, tensorflow:
        (vocabulary := root / "mots é.txt").write_text("a\nb\n")
        model, folders[tf] = build(tf, str(vocabulary)), str(root / tf.__name__ / "données 重み")
        tf.saved_model.save(model, folders[tf], signatures(model))
        vocabulary.unlink()
    return folders


@pytest.fixture(scope="module")
def expected(saved, tensorflow):
    return plain(use(tensorflow, tensorflow.saved_model.load(saved[tensorflow])))


def test_both_load_what_we_write(either, saved, expected):
    assert_same(plain(use(either, either.saved_model.load(saved[tenfold]))), expected)


def test_a_loaded_model_is_saved_again(either, saved, expected, tensorflow, tmp_path):
    tenfold.saved_model.save(tenfold.saved_model.load(saved[either]), tmp_path)
    for tf in tenfold, tensorflow:
        assert_same(plain(use(tf, tf.saved_model.load(str(tmp_path)))), expected)


def test_sessions_serve_what_we_write(either, saved, expected):
    with either.Graph().as_default(), either.compat.v1.Session() as session:
        meta_graph = either.compat.v1.saved_model.load(session, ["serve"], saved[tenfold])
        for key, feeds, want in [
            ("serving_default", {"x": X, "steps": 3}, expected[3]),
            ("find", {"keys": WORDS}, expected[4]),
        ]:
            signature = meta_graph.signature_def[key]
            assert signature.method_name == "tensorflow/serving/predict"
            got = session.run(
                {name: info.name for name, info in signature.outputs.items()},
                {signature.inputs[name].name: value for name, value in feeds.items()},
            )
            for name, (_, array) in want.items():
                np.testing.assert_array_equal(got[name], array)


def test_tensorflow_can_run_our_saver(saved, tensorflow, tmp_path):
    with tensorflow.Graph().as_default(), tensorflow.compat.v1.Session() as session:
        saver = tensorflow.compat.v1.saved_model.load(session, ["serve"], saved[tenfold]).saver_def
        session.run(saver.save_tensor_name, {saver.filename_tensor_name: str(tmp_path / "x")})
    prefixes = tmp_path / "x", *(f"{folder}/variables/variables" for folder in saved.values())
    again, ours, theirs = map(tenfold.train.list_variables, prefixes)
    assert again == ours == theirs


def test_fine_tuning_and_saving_in_place(saved, tensorflow, tmp_path):
    def tuned(tf, folder):
        outer = tf.Module()
        outer.base, outer.gain = tf.saved_model.load(saved[tensorflow]), tf.Variable(2.0)
        outer.run = tf.function(
            lambda x: outer.base(x) * outer.gain, input_signature=[tf.TensorSpec([None, 3])]
        )
        tf.saved_model.save(outer, folder)
        model = tf.saved_model.load(folder)
        with tf.GradientTape() as tape:
            y = model.run(tf.constant(X))
        model.base.w.assign_sub(0.1 * tape.gradient(y, model.base.w))
        path = tf.train.Checkpoint(model).save(f"{folder} state/x")
        model.gain.assign(0.0)
        tf.train.Checkpoint(model).restore(path).assert_consumed()
        tf.saved_model.save(model, folder, model.signatures)
        final = tensorflow.saved_model.load(folder)
        tf.train.Checkpoint(outer).restore(folder)
        names = [name for name, _ in tf.train.list_variables(path)]
        return final.signatures["serving_default"](x=X), final.base.find(WORDS), outer.base.w, names

    got, want = (plain(tuned(tf, str(tmp_path / tf.__name__))) for tf in (tenfold, tensorflow))
    assert_same(got, want)


def test_a_resource_of_the_users_own(either, tmp_path):
    tf, ops = tenfold, tenfold.raw_ops

    class Counter(tf.saved_model.experimental.TrackableResource):
        def _create_resource(self):
            return ops.MutableHashTableV2(key_dtype=tf.int32, value_dtype=tf.int32)

        def read(self):
            return ops.LookupTableFindV2(table_handle=self.resource_handle, keys=0, default_value=0)

        def _serialize_to_tensors(self):
            return {"a/count": self.read()}

        def _restore_from_tensors(self, tensors):
            count = tensors["a/count"]
            ops.LookupTableInsertV2(table_handle=self.resource_handle, keys=0, values=count)

    root = tf.Module()
    root.counter = Counter()
    root.counter._restore_from_tensors({"a/count": 5})
    root.read = tf.function(root.counter.read, input_signature=[])
    tf.saved_model.save(root, tmp_path)
    assert int(either.saved_model.load(str(tmp_path)).read()) == 5
    assert tf.train.load_variable(tmp_path / "variables/variables", "counter/.ATTRIBUTES/a.Scount")


@pytest.mark.parametrize("resource", [True, False], ids=["resource", "reference"])
def test_a_model_of_tensorflow_1_is_tuned_and_saved(resource, tensorflow, tmp_path):
    v1, tf = tensorflow.compat.v1, tenfold
    with v1.Graph().as_default(), v1.Session() as session:
        x, w = v1.placeholder(v1.float32, [None, 3]), v1.Variable(X.T, use_resource=resource)
        session.run(w.initializer)
        v1.saved_model.simple_save(session, str(tmp_path / "old"), {"x": x}, {"y": x @ w})
    model = tf.saved_model.load(tmp_path / "old")
    with tf.GradientTape() as tape:
        tape.watch(model.variables)
        y = model.signatures["serving_default"](x=tf.constant(X))["y"]
    model.variables[0].assign_sub(tape.gradient(y, model.variables[0]))
    model.pruned = model.prune(x.name, "matmul:0")
    tf.saved_model.save(model, tmp_path / "new")
    again, want = tensorflow.saved_model.load(str(tmp_path / "new")), X @ (X.T - X.sum(0)[:, None])
    np.testing.assert_array_equal(again.signatures["serving_default"](x=X)["y"], want)
    np.testing.assert_array_equal(again.pruned(tensorflow.constant(X)), want)


def test_an_absent_asset_is_reported(tmp_path):
    root = tenfold.train.Checkpoint(asset=tenfold.saved_model.Asset("no such file"))
    with pytest.warns(UserWarning, match="no such file"):
        tenfold.saved_model.save(root, tmp_path)


def untracked(tf, root):
    variable = tf.Variable(1.0)
    root.f = tf.function(lambda: variable + 1, input_signature=[])


def no_input_signature(tf, root):
    return tf.function(lambda x: x)


def nested_output(tf, root):
    return tf.function(lambda x: {"a": [x, x]}, input_signature=[tf.TensorSpec([])])


def reserved(tf, root):
    root.signatures = tf.Variable(1.0)


@pytest.mark.parametrize("spoil", [untracked, no_input_signature, nested_output, reserved])
def test_refusals_match_and_leave_nothing(spoil, tensorflow, tmp_path):
    kinds = []
    for tf in tenfold, tensorflow:
        with pytest.raises(Exception) as caught:
            tf.saved_model.save(root := tf.Module(), str(tmp_path / "model"), spoil(tf, root))
        kinds.append(caught.type.__name__)
        assert tf is tensorflow or not os.listdir(tmp_path)
    assert kinds[0] == kinds[1]


def test_inputs_that_share_a_name_are_numbered(either, tmp_path):
    spec, root = either.TensorSpec([]), either.Module()
    signature = [[spec] * 3, either.TensorSpec([], name="x_4"), [spec]]
    root.f = either.function(lambda x, y, z: either.add_n([*x, y, *z]), input_signature=signature)
    either.saved_model.save(root, str(tmp_path), root.f)
    takes = tenfold.saved_model.load(tmp_path).signatures["serving_default"]
    assert sorted(takes.structured_input_signature[1]) == ["x", "x_1", "x_2", "x_4", "z"]
