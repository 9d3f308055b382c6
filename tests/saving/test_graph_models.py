"""TensorFlow 1 SavedModels."""

import numpy as np
import pytest

import tenfold
from tests.outcomes import assert_same_use, plain

X = np.arange(8, dtype=np.float32).reshape(2, 4)
FORMS = {
    "ref variables": {"resource": False, "as_text": False},
    "resource variables as text": {"resource": True, "as_text": True},
}


@pytest.fixture(scope="module", params=FORMS.values(), ids=FORMS)
def exported(request, tensorflow, tmp_path_factory):
    tf, v1, folder = tensorflow, tensorflow.compat.v1, tmp_path_factory.mktemp("graphs")
    (vocabulary := folder / "words.txt").write_text("zero\none\ntwo\n")

    def variable(name, shape, **options):
        values = v1.random_normal_initializer(seed=1)
        resource = request.param["resource"]
        return v1.get_variable(name, shape, initializer=values, use_resource=resource, **options)

    with tf.Graph().as_default() as graph, v1.Session() as session:
        x, words = v1.placeholder(tf.float32, [None, 4], "x"), v1.placeholder(tf.string, [None])
        sparse = v1.sparse_placeholder(tf.float32)
        w = variable("w", [4, 3], partitioner=v1.fixed_size_partitioner(2))
        count = variable("count", [], trainable=False)
        y = tf.add(tf.matmul(x, w, name="product"), count, name="y")
        bumped = tf.identity(count.assign_add(1.0), name="bumped")
        path = tf.constant(str(vocabulary), name="path")
        graph.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, path)
        lines = tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)
        found = tf.lookup.StaticHashTable(lines, -1).lookup(words)
        signature = v1.saved_model.predict_signature_def
        signatures = {
            "serving_default": signature({"x": x}, {"y": y}),
            "lookup": signature({"words": words}, {"ids": found}),
            "read": signature({"x": x}, {"text": tf.io.read_file(path)}),
            "sparse": signature({"s": sparse}, {"twice": sparse.with_values(sparse.values * 2)}),
            "bump": signature({"x": x}, {"count": bumped}),
        }
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder / "model"))
        assets = graph.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
        builder.add_meta_graph_and_variables(
            session, ["serve"], signatures, assets, main_op=v1.tables_initializer()
        )
        graph.clear_collection("saved_model_main_op")
        builder.add_meta_graph(["serve", "gpu"], {"other": signatures["lookup"]}, assets)
        builder.save(as_text=request.param["as_text"])
    vocabulary.unlink()
    return folder / "model"


def sparse(tf, model):
    return model.signatures["sparse"](
        s_indices=tf.constant([[0, 1]], tf.int64),
        s_values=tf.constant([3.0]),
        s_dense_shape=tf.constant([2, 2], tf.int64),
    )


def stateful(tf, model):
    x = tf.constant(X)
    # Each is copied at once, since TensorFlow's result shares a ref variable's memory.
    return [plain(model.signatures[key](x=x)) for key in ("bump", "serving_default", "bump")]


USES = {
    "signature": lambda tf, m: m.signatures["serving_default"](x=tf.constant(X)),
    "tables and assets": lambda tf, m: m.signatures["lookup"](words=tf.constant(["two", "ten"])),
    "sparse": sparse,
    "state": stateful,
    "keys": lambda tf, m: sorted(m.signatures),
    "prune": lambda tf, m: m.prune("x:0", {"p": ["product:0", "y:0"]})(tf.constant(X)),
    "prune inside": lambda tf, m: m.prune(["product:0"], m.graph.get_tensor_by_name("y:0"))(
        tf.constant(X[:, :3])
    ),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_matches_tensorflow(use, exported, mode, tensorflow):
    assert_same_use(tensorflow, exported, use, tags="serve")


def test_variables(exported, tensorflow):
    model = tenfold.saved_model.load(exported, ["serve"])
    listed = [(v.name, v.trainable, v.shape) for v in model.variables]
    assert listed == [
        ("w/part_0:0", True, [2, 3]),
        ("w/part_1:0", True, [2, 3]),
        ("count:0", False, []),
    ]
    w = tensorflow.train.load_variable(str(exported / "variables" / "variables"), "w")
    np.testing.assert_array_equal(model.variables[1], w[2:])
    model.variables[-1].assign(100.0)
    np.testing.assert_allclose(model.signatures["serving_default"](X)["y"], X @ w + 100, rtol=1e-5)


def test_a_signature_reads_an_asset_where_it_is_now(exported):
    # TensorFlow's own `load` moves assets only for the init op.
    signature = tenfold.saved_model.load(exported, "serve").signatures["read"]
    assert signature(X)["text"].numpy() == b"zero\none\ntwo\n"


def test_tables_are_filled_without_an_init_op(exported):
    signature = tenfold.saved_model.load(exported, ["serve", "gpu"]).signatures["other"]
    assert signature(["two"])["ids"].numpy().tolist() == [2]


def test_tags_choose_the_graph(exported):
    assert list(tenfold.saved_model.load(exported, {"gpu", "serve"}).signatures) == ["other"]
    with pytest.raises(ValueError, match=r"several graphs.*'gpu'"):
        tenfold.saved_model.load(exported)
    with pytest.raises(RuntimeError, match=r"no graph tagged \['train'\].*'serve'"):
        tenfold.saved_model.load(exported, "train")
