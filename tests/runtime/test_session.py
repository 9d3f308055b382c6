"""Sessions, and the graphs that they run. Most tests also run on TensorFlow, to check them."""

from collections import OrderedDict, namedtuple

import numpy as np
import pytest

import tenfold
from tenfold.core.edges import Edges
from tests.runtime.graphs import building, compare, imported

ONES = np.ones((1, 2), np.float32)


@pytest.fixture(params=["tenfold", "tensorflow"])
def tf(request):
    return tenfold if request.param == "tenfold" else request.getfixturevalue("tensorflow")


def model(tf):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 2], "x")
        y = tf.raw_ops.Mul(x=x, y=tf.constant([2.0, 3.0], name="w"), name="y")
        tf.raw_ops.Neg(x=y, name="z")
        tf.constant("text", name="text")
    return graph


@pytest.fixture
def session(tf):
    with tf.compat.v1.Session(graph=model(tf)) as session:
        yield session


def test_fetches_keep_their_nesting(session):
    pair = namedtuple("pair", "first second")
    z = session.graph.get_tensor_by_name("z:0")
    got = session.run(OrderedDict(b=[z, "y"], a=pair("text:0", ())), {"x:0": [[1, 1]]})
    assert list(got) == ["b", "a"]
    assert got["a"] == pair(b"text", ())
    assert got["b"][1] is None
    np.testing.assert_array_equal(got["b"][0], -ONES * np.float32([2, 3]), strict=True)


def test_any_tensor_can_be_fed(tf, session):
    assert session.run("z:0", {"y:0": ONES}).tolist() == [[-1, -1]]
    assert session.run("y:0", {("x:0", "w:0"): (ONES, np.array([5, 6]))}).tolist() == [[5, 6]]
    copied = tf.raw_ops.Identity(input=session.graph.get_tensor_by_name("text:0"))
    assert session.run(copied, {"text:0": "é"}) == "é".encode()
    assert session.make_callable("y:0", ["x:0"])(ONES).tolist() == [[2, 3]]


def test_eval_uses_the_default_session(tf, session):
    assert tf.compat.v1.get_default_session() is session
    assert tf.compat.v1.get_default_graph() is session.graph
    assert session.graph.get_tensor_by_name("y:0").eval({"x:0": ONES}).tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("fetch", "feeds", "error"),
    [
        ("y:0", {}, "InvalidArgumentError"),
        ("y:0", {"x:0": [1, 2]}, "ValueError"),
        ("y:0", {"x:0": [["a", "b"]]}, "ValueError"),
        ("y:0", {"x": ONES}, "TypeError"),
        ("y:0", {"missing:0": ONES}, "TypeError"),
        ("y:1", {}, "ValueError"),
        ("missing:0", {}, "ValueError"),
        (None, {}, "TypeError"),
        (3, {}, "TypeError"),
    ],
)
def test_bad_runs(tf, session, fetch, feeds, error):
    with pytest.raises((tf.errors.OpError, ValueError, TypeError)) as caught:
        session.run(fetch, feeds)
    assert caught.type.__name__ == error


def test_closed_session(tf):
    session = tf.compat.v1.Session(graph=model(tf))
    session.run("w:0")
    session.close()
    with pytest.raises(RuntimeError, match="closed"):
        session.run("w:0")


def test_results_and_feeds_stay_the_callers(mode):
    ops = tenfold.raw_ops
    with tenfold.compat.v1.Session(graph=model(tenfold)) as session:
        handle = ops.VarHandleOp(dtype=tenfold.float32, shape=[1, 2])
        x = session.graph.get_tensor_by_name("x:0")
        read = ops.ReadVariableOp(resource=handle, dtype=tenfold.float32)
        session.run(ops.AssignVariableOp(resource=handle, value=x), {x: (fed := ONES.copy())})
        for array in (fed, *session.run([read, "w:0"])):
            array[...] = 9
        assert [x.tolist() for x in session.run([read, "w:0"])] == [[[1, 1]], [2, 3]]


def test_read_only_and_strided_feeds(mode):
    fed = np.arange(8, dtype=np.float32).reshape(2, 4)
    fed.flags.writeable = False
    session = tenfold.compat.v1.Session(graph=model(tenfold))
    for rows in (fed.reshape(4, 2), fed[:, ::2], fed.T, fed.T.astype(">f4")):
        assert session.run("y:0", {"x:0": rows}).tolist() == (rows * [2, 3]).tolist()


def test_interactive_session_is_the_default_until_closed(tf):
    session = tf.compat.v1.InteractiveSession(graph=model(tf))
    try:
        assert tf.constant(3).eval() == 3
    finally:
        session.close()
    assert tf.executing_eagerly()
    assert tf.compat.v1.get_default_session() is None


def test_import_names_and_mappings(tf):
    graph_def = model(tf).as_graph_def()
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        first, op = tf.import_graph_def(graph_def, {"x": tf.constant(ONES)}, ["y:0", "z"])
        (second,) = tf.import_graph_def(graph_def, {"x:0": first}, ["y:0"])
        with tf.name_scope("outer"):
            (third,) = tf.import_graph_def(graph_def, return_elements=["x:0"], name="inner")
        graph_def.Clear()
        names = [item.name for item in (first, op, second, third)]
        assert names == ["import/y:0", "import/z", "import_1/y:0", "outer/inner/x:0"]
        assert session.run(second).tolist() == [[4, 9]]


@pytest.mark.parametrize(
    "options",
    [{"input_map": {"missing:0": 1.0}}, {"return_elements": ["y:1"]}, {"input_map": {"x:0": 1}}],
)
def test_bad_imports(tf, options):
    graph_def = model(tf).as_graph_def()
    with tf.Graph().as_default(), pytest.raises(ValueError, match=r"missing|y:1|output 1|int32"):
        tf.import_graph_def(graph_def, **options)


def test_attributes_scopes_and_collections(tf):
    graph = model(tf)
    x = graph.get_operation_by_name("x")
    assert x.get_attr("dtype") == tf.float32
    assert [dim.size for dim in x.get_attr("shape").dim] == [-1, 2]
    with graph.as_default(), tf.name_scope("scope"), tf.control_dependencies([x]):
        waiting = tf.constant(1)
        with tf.control_dependencies(None):
            free = tf.constant(1, name="free")
        tf.compat.v1.add_to_collection("things", free)
    assert free.name == "scope/free:0"
    assert not free.op.control_inputs
    assert waiting.op.control_inputs == [x]
    assert [op.name for op in graph.get_collection("things", "scope")] == [free.name]
    with pytest.raises(ValueError, match="no attr"):
        x.get_attr("missing")
    with pytest.raises(KeyError):
        graph.get_tensor_by_name("missing:0")


def test_tensorflow_runs_the_graph_that_we_write(tensorflow):
    with building(tensorflow) as graph:
        double = tensorflow.function(lambda x: x * 2, autograph=False)
        (y,) = tensorflow.while_loop(lambda x: x < 9, lambda x: [double(x)], [1])
    with tenfold.Graph().as_default() as ours:
        tenfold.import_graph_def(graph.as_graph_def(), name="copy")
    written = tensorflow.compat.v1.GraphDef.FromString(ours.as_graph_def().SerializeToString())
    with tensorflow.compat.v1.Session(graph=tensorflow.Graph()) as session:
        tensorflow.import_graph_def(written, name="")
        assert session.run(f"copy/{y.name}") == imported(graph).run(y.name) == 16


def test_unknown_ops_only_matter_when_they_run():
    graph_def = model(tenfold).as_graph_def()
    node = graph_def.node.add(name="next", op="SomeQueue")
    node.attr["output_types"].list.type.append(tenfold.float32.as_datatype_enum)
    graph_def.node[2].input[0] = "next"
    with tenfold.compat.v1.Session(graph=tenfold.Graph()) as session:
        tenfold.import_graph_def(graph_def, name="")
        assert session.run("y:0", {"next:0": ONES}).tolist() == [[2, 3]]
        with pytest.raises(tenfold.errors.NotFoundError, match="SomeQueue"):
            session.run("y:0")


def test_wrap_function_and_prune(tf):
    graph_def = model(tf).as_graph_def()
    wrapped = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph_def, name=""), [])
    element = wrapped.graph.as_graph_element
    pruned = wrapped.prune(element("x:0"), {"y": element("y:0"), "z": [element("z:0")]})
    assert pruned(tf.constant(ONES))["z"][0].numpy().tolist() == [[-2, -3]]
    assert pruned(x=tf.constant(ONES))["y"].numpy().tolist() == [[2, 3]]
    negate = tf.compat.v1.wrap_function(lambda x: tf.raw_ops.Neg(x=x), [tf.TensorSpec([])])
    assert negate(tf.constant(2.0)).numpy() == -2


def test_for(tensorflow, mode):
    def build(tf, limit, delta):
        body = tf.function(lambda i, total: total * 2 + i, autograph=False)
        body = body.get_concrete_function(*[tf.TensorSpec([], tf.int32)] * 2)
        body.add_to_graph()
        return tf.raw_ops.For(start=1, limit=limit, delta=delta, input=[0], body=body)

    compare(tensorflow, build, [(6, 2), (-3, -1), (1, 1), (5, -1)], fails=[3])


def test_gfile(tf, tmp_path):
    gfile, path = tf.io.gfile, str(tmp_path / "folder" / "labels.txt")
    gfile.makedirs(str(tmp_path / "folder"))
    with gfile.GFile(path, "w") as stream:
        stream.write("é\r\nb")
    assert gfile.GFile(path).readlines() == ["é\n", "b"]
    assert tf.compat.v1.gfile.FastGFile(path, "rb").read() == "é\r\nb".encode()
    assert gfile.glob(str(tmp_path / "*" / "*.txt")) == [path]
    assert gfile.listdir(str(tmp_path / "folder")) == ["labels.txt"]
    assert gfile.exists(path) and not gfile.isdir(path)
    with pytest.raises(tf.errors.NotFoundError):
        gfile.GFile(path + "x").read()
    with pytest.raises(tf.errors.PermissionDeniedError):
        gfile.GFile(path).write("a")


def test_consumers_follow_a_growing_graph_and_visit_each_node_once(monkeypatch):
    tf = tenfold
    visited, add = [], Edges._add
    monkeypatch.setattr(Edges, "_add", lambda edges, op: visited.append(op) or add(edges, op))
    with tf.Graph().as_default() as graph:
        x = tf.constant([1.0, 2.0])
        for _ in range(20):
            assert x.consumers() == []
            before, x = x, x + x
            assert before.consumers() == [x.op, x.op]
        assert visited == graph.get_operations()
        with pytest.raises(ValueError, match="broadcast"):
            x + tf.zeros(3)
        y = -x
        assert x.consumers() == [y.op]
