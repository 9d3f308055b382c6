"""TensorFlow 2 SavedModels: signatures and the object graph."""

import collections
import shutil

import numpy as np
import pytest

import tenfold
from tenfold.base import protos
from tenfold.core.functions import Function
from tenfold.core.resources import Resources
from tenfold.runtime.driver import Runner
from tests.outcomes import assert_same_use

X = np.arange(6, dtype=np.float32).reshape(2, 3)
Pair = collections.namedtuple("Pair", "low high")


@pytest.fixture(scope="module")
def exported(tensorflow, tmp_path_factory):
    tf = tensorflow
    matrix, scalar = tf.TensorSpec([None, 3]), tf.TensorSpec([])

    class Model(tf.Module):
        def __init__(self):
            self.w = tf.Variable(np.arange(6.0, dtype=np.float32).reshape(3, 2), name="w")
            self.calls = tf.Variable(0, trainable=False, name="calls")
            self.layers = [tf.Variable(1.0), "not saved", {"bias": tf.Variable([2.0, 3.0])}]
            self.pair = (tf.Variable(4.0), tf.Variable(5.0))
            self.child = tf.Module()
            self.child.parent = self
            self.offset = tf.constant([10.0, 20.0])

        @tf.function(input_signature=[matrix])
        def __call__(self, x):
            return tf.matmul(x, self.w) + self.offset

        @tf.function(input_signature=[matrix, scalar])
        def serve(self, x, scale):
            self.calls.assign_add(1)
            return {"y": self(x) * scale, "calls": self.calls.read_value(), "same": x}

        @tf.function
        def scaled(self, x, double=False, *, shift=1):
            return (x + x if double else x) + shift

        @tf.function
        def nested(self, inputs, *rest, **named):
            total = inputs["b"][0] - inputs["b"][1] * inputs["a"] + rest[0] * named["z"]
            return Pair(total, [None, {"again": inputs["a"]}])

        @tf.function(input_signature=[tf.SparseTensorSpec([None, 4])])
        def sparse(self, x):
            return x.with_values(x.values * 2)

        @tf.function(input_signature=[tf.RaggedTensorSpec([None, None, None], tf.int32)])
        def ragged(self, x):
            return x.with_flat_values(x.flat_values + 1)

        @tf.function
        def bump(self, variable):
            variable.assign_add(1.0)

    model = Model()
    for dtype in tf.float32, tf.int32:
        model.scaled.get_concrete_function(tf.TensorSpec(None, dtype))
    model.scaled.get_concrete_function(tf.TensorSpec(None), True, shift=5)
    model.nested.get_concrete_function({"b": [scalar, scalar], "a": scalar}, scalar, z=scalar)
    model.bump.get_concrete_function(tf.Variable(0.0))
    model.trace = model.scaled.get_concrete_function(tf.TensorSpec(None, name="x"))
    path = tmp_path_factory.mktemp("objects") / "model"
    signatures = {"serving_default": model.serve, "call": model.__call__}
    tf.saved_model.save(model, str(path), signatures)
    return path


def serve(tf, model, x=X, scale=2.0):
    return model.signatures["serving_default"](scale=tf.constant(scale), x=tf.constant(x))


def after_assigning(tf, model):
    before = model(X)
    model.w.assign(np.ones((3, 2), np.float32))
    return before, model(X), model.w.assign_add(np.ones((3, 2), np.float32)), model(X)


def through_variable(tf, model):
    variable = tf.Variable(3.0)
    return model.bump(variable), variable


def described(specs):
    return {key: [x.shape.as_list(), x.dtype.name] for key, x in specs.items()}


def nested(tf, model):
    one, two, three = map(tf.constant, (1.0, 2.0, 3.0))
    result = model.nested({"a": one, "b": [two, three]}, two, z=three)
    return result, result._fields


USES = {
    "signature": serve,
    "state and new shapes": lambda tf, m: [serve(tf, m, x) for x in (X, X, X[:1], X[:0], X)],
    "numpy inputs": lambda tf, m: m.signatures["call"](x=X),
    "float64 inputs": lambda tf, m: m.signatures["call"](x=X.astype(np.float64)),
    "by position": lambda tf, m: m.signatures["call"](tf.constant(X)),
    "signature keys": lambda tf, m: sorted(m.signatures),
    "input specs": lambda tf, m: described(m.signatures["call"].structured_input_signature[1]),
    "output specs": lambda tf, m: described(m.signatures["serving_default"].structured_outputs),
    "graph inputs": lambda tf, m: m.signatures["call"].inputs[0].shape.as_list(),
    "call": lambda tf, m: [m(X), m(x=tf.constant(X)), m(X.tolist()), m(tf.Variable(X))],
    "trace by dtype": lambda tf, m: [m.scaled(tf.constant(x)) for x in (1, 1.5, [2], [2.5])],
    "trace by value": lambda tf, m: [m.scaled(X, True, shift=5), m.scaled(X, double=False)],
    "one trace": lambda tf, m: m.scaled.get_concrete_function(tf.TensorSpec(None, tf.int32))(
        tf.constant(3)
    ),
    "saved trace": lambda tf, m: [m.trace(tf.constant(X)), m.trace(x=tf.constant(X))],
    "nests": nested,
    "sparse": lambda tf, m: m.sparse(tf.SparseTensor([[0, 1], [2, 3]], [1.0, 2.0], [3, 4])),
    "ragged": lambda tf, m: m.ragged(
        tf.RaggedTensor.from_nested_row_splits([1, 2, 3], [[0, 2, 2], [0, 1, 3]])
    ),
    "variable argument": through_variable,
    "variables": lambda tf, m: [[v, v.name, v.trainable, list(v.shape)] for v in (m.w, m.calls)],
    "containers": lambda tf, m: [m.layers, m.pair, m.child.parent is m, hasattr(m, "absent")],
    "assignment": after_assigning,
    "version": lambda tf, m: m.tensorflow_version,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_matches_tensorflow(use, exported, mode, tensorflow):
    assert_same_use(tensorflow, exported, use)


def test_one_tensor_given_twice_does_not_confuse_later_calls(tensorflow, tmp_path):
    module, spec = tensorflow.Module(), tensorflow.TensorSpec([])
    module.subtract = tensorflow.function(lambda a, b: a - b, input_signature=[spec, spec])
    tensorflow.saved_model.save(module, str(tmp_path))
    subtract = tenfold.saved_model.load(tmp_path).subtract
    one, five = tenfold.constant(1.0), tenfold.constant(5.0)
    results = [subtract(b=one, a=one), subtract(b=one, a=five), subtract(one, b=five)]
    assert [float(result) for result in results] == [0, 4, -4]


def test_results_do_not_share_the_callers_array(exported, mode):
    signature = tenfold.saved_model.load(exported).signatures["serving_default"]
    x = X.copy()
    result = signature(x=x, scale=np.array(1, np.float32))["same"]
    x[:] = -1
    np.testing.assert_array_equal(result, X)


def test_two_loads_share_no_state(exported):
    first, second = (tenfold.saved_model.load(exported) for _ in range(2))
    serve(tenfold, first)
    assert (int(first.calls), int(second.calls)) == (1, 0)


def test_loaded_model_needs_its_files_no_more(exported, tmp_path):
    model = tenfold.saved_model.load(shutil.copytree(exported, tmp_path / "copy"))
    shutil.rmtree(tmp_path / "copy")
    assert serve(tenfold, model)["y"].shape == (2, 2)


def test_call_joins_the_graph_being_built(exported, mode):
    model = tenfold.saved_model.load(exported)
    with tenfold.Graph().as_default() as graph:
        x = graph.placeholder(tenfold.float32)
        y, w = model(x), tenfold.convert_to_tensor(model.w)
    assert (y.graph, y.shape, w.shape) == (graph, [None, 2], [3, 2])
    runner = Runner(Function("outer", [x], [y, w]), Resources())
    for _ in range(2):
        for got, want in zip(runner(X), [model(X), model.w], strict=True):
            np.testing.assert_allclose(got, want.numpy(), rtol=1e-6)
        model.w.assign(np.ones((3, 2), np.float32))


WRONG = tenfold.errors.InvalidArgumentError


@pytest.mark.parametrize(
    ("inputs", "error", "says"),
    [
        ({"input": X}, TypeError, "input"),
        ({}, TypeError, "x"),
        ({"x": X, "extra": X}, TypeError, "extra"),
        ({"x": tenfold.constant(X, tenfold.float64)}, WRONG, "got float64"),
        ({"x": X.T}, WRONG, r"got float32 \(3, 2\)"),
        ({"x": X.astype(complex)}, WRONG, "got complex128"),
        ({"x": "text"}, WRONG, "got 'text'"),
    ],
)
def test_wrong_input_says_what_the_signature_expects(inputs, error, says, exported):
    signature = tenfold.saved_model.load(exported).signatures["call"]
    signature(x=X)
    with pytest.raises(error, match=says) as caught:
        signature(**inputs)
    assert "x=float32 (None, 3)" in str(caught.value)


def test_call_that_was_never_traced_lists_those_that_were(exported):
    with pytest.raises(ValueError, match=r"(?s)float32 <unknown>, True, shift=5"):
        tenfold.saved_model.load(exported).scaled(X, shift=2)


def test_unknown_signature_lists_the_others(exported):
    with pytest.raises(KeyError, match="serving_default"):
        tenfold.saved_model.load(exported).signatures["predict"]


def test_assets_and_tables(tensorflow, tmp_path, mode):
    tf = tensorflow
    (vocabulary := tmp_path / "words.txt").write_text("zero\none\ntwo\n")
    module = tf.Module()
    module.asset = tf.saved_model.Asset(str(vocabulary))
    lines = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1)
    module.fixed = tf.lookup.StaticHashTable(lines, -1)
    module.tables = [tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1) for _ in "ab"]
    module.tables.append(tf.lookup.experimental.DenseHashTable(tf.string, tf.int64, -1, "", "$"))
    for number, table in enumerate(module.tables):
        table.insert(["one", "nine"], tf.constant([number, 9], tf.int64))

    def use_all(words):
        found = [table.lookup(words) for table in (module.fixed, *module.tables)]
        return found, tf.io.read_file(module.asset)

    module.f = tf.function(use_all, input_signature=[tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(module, str(tmp_path / "first"))
    vocabulary.unlink()
    moved = (tmp_path / "first").rename(tmp_path / "déplacé")
    words = np.array(["one", "nine", "two"])
    assert_same_use(tf, moved, lambda tf, m: [m.f(words), m.asset.asset_path])


def test_table_saved_without_its_restore_function(tensorflow, tmp_path):
    """As TensorFlow wrote them before 2.4."""
    tf = tensorflow
    module = tf.Module()
    module.table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1)
    module.table.insert("one", 1)
    module.f = tf.function(lambda: module.table.lookup(["one", "two"]), input_signature=[])
    tf.saved_model.save(module, str(tmp_path))
    saved = protos.SavedModel.FromString((path := tmp_path / "saved_model.pb").read_bytes())
    for node in saved.meta_graphs[0].object_graph_def.nodes:
        node.ClearField("saveable_objects")
    path.write_bytes(saved.SerializeToString())
    assert tenfold.saved_model.load(tmp_path).f().numpy().tolist() == [1, -1]


def test_optimizer_slots_are_restored(tensorflow, tmp_path, mode):
    tf = tensorflow
    module = tf.Module()
    module.v = tf.Variable([1.0, 2.0])
    from tensorflow.python.keras.optimizer_v2.gradient_descent import SGD

    module.optimizer = SGD(momentum=0.5)
    slot = module.optimizer.add_slot(module.v, "momentum")
    slot.assign([3.0, 4.0])
    module.f = tf.function(lambda: module.v + slot, input_signature=[])
    tf.saved_model.save(module, str(tmp_path))
    assert tenfold.saved_model.load(tmp_path).f().numpy().tolist() == [4, 6]


def test_unsupported_ops_fail_together_and_only_when_needed(tensorflow, tmp_path):
    tf = tensorflow
    module, takes = tf.Module(), [tf.TensorSpec([])]
    module.fine = tf.function(lambda x: x + 1, input_signature=takes)

    def python_only(x):
        return tf.py_function(abs, [x], tf.float32) + tf.numpy_function(abs, [x], tf.float32)

    module.broken = tf.function(python_only, input_signature=takes)
    tf.saved_model.save(module, str(tmp_path))
    model = tenfold.saved_model.load(tmp_path)
    assert float(model.fine(1.0)) == 2
    with pytest.raises(tenfold.errors.PermissionDeniedError, match="Python with EagerPyFunc"):
        model.broken(1.0)
