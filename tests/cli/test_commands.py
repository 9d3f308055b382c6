"""`tenfold run` and `tenfold inspect`, on models that TensorFlow writes."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import tenfold
from tenfold.cli import arrays
from tenfold.cli.batch.spools import Spool, write_spools
from tenfold.cli.main import main
from tenfold.cli.output import scratch_for

X = np.arange(6, dtype=np.float32).reshape(2, 3)
W = np.arange(12, dtype=np.float32).reshape(3, 4) - 5
Y = np.maximum(X @ W, 0)


def export_saved_model(tf, folder):
    module = tf.Module()
    module.w = tf.Variable(W)

    def signature(function, shape, dtype=tf.float32):
        return tf.function(function, input_signature=[tf.TensorSpec(shape, dtype, "x")])

    def python_only(x):
        return tf.py_function(abs, [x], tf.float32) + tf.numpy_function(abs, [x], tf.float32)

    def kinds(x):
        ragged = tf.RaggedTensor.from_row_splits(x, tf.constant([0, 2], tf.int64), validate=False)
        return {"ragged": ragged, "short": tf.cast(x, tf.bfloat16)}

    signatures = {
        "serving_default": signature(lambda x: {"y": tf.nn.relu(x @ module.w)}, [None, 3]),
        "echo": signature(lambda x: {"file": x}, None, tf.string),
        "kinds": signature(kinds, [2, 3]),
        "python": signature(python_only, None),
    }
    tf.saved_model.save(module, str(folder / "saved"), signatures)


def export_graphs(tf, folder):
    v1 = tf.compat.v1
    (folder / "training").mkdir()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x, w = v1.placeholder(tf.float32, [None, 3], "x"), v1.Variable(W, use_resource=False)
        y = tf.nn.relu(tf.matmul(x, w, name="product"), name="y")
        v1.train.AdamOptimizer().minimize(y)
        session.run(v1.global_variables_initializer())
        v1.train.export_meta_graph(str(folder / "no_saver.meta"), as_text=True)
        v1.train.Saver().save(
            session, str(folder / "no_saver"), write_meta_graph=False, write_state=False
        )
        v1.train.Saver(sharded=True).save(session, str(folder / "training" / "model"))
        frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])
    for name, as_text in {"frozen.pb": False, "frozen.pbtxt": True, "text.pb": True}.items():
        tf.io.write_graph(frozen, str(folder), name, as_text)


@pytest.fixture(scope="module")
def models(tensorflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    export_saved_model(tensorflow, folder)
    export_graphs(tensorflow, folder)
    return folder


@pytest.fixture
def folder(models, tmp_path, monkeypatch):
    shutil.copytree(models, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    np.savez("in.npz", x=X)
    return tmp_path


def run(command):
    assert main(["run", *command.split(), "--input", "in.npz", "--output", "out.npz"]) == 0
    with np.load("out.npz", allow_pickle=False) as results:
        return dict(results)


def write_arrays(path, named):
    with scratch_for(path) as scratch:
        spools = {name: Spool(scratch) for name in named}
        for name, array in named.items():
            spools[name].add(array)
        write_spools(path, spools)


def inspect(command, capsys):
    assert main(["inspect", *command.split()]) == 0
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("command", "key"),
    [
        ("saved", "y"),
        ("saved/saved_model.pb --signature serving_default --tags serve", "y"),
        ("frozen.pb --fetch y", "y"),
        ("frozen.pbtxt --fetch y:0", "y:0"),
        ("text.pb", "y:0"),
        ("training/model.meta --fetch y", "y"),
        ("training/model", "y:0"),
        ("training", "y:0"),
        ("no_saver.meta", "y:0"),
    ],
)
def test_run_takes_every_format(command, key, folder, mode):
    results = run(command)
    assert list(results) == [key]
    np.testing.assert_array_equal(results[key], Y, strict=True)


def test_any_tensor_can_be_fed_and_fetched(folder):
    np.savez("in.npz", **{"product:0": X @ W})
    assert list(run("frozen.pb --fetch y,product --fetch Variable")) == ["Variable", "product", "y"]
    np.testing.assert_array_equal(run("frozen.pb --fetch y")["y"], Y)


def test_fetch_reaches_into_a_saved_model(folder):
    np.savez("in.npz")
    (result,) = run("saved --fetch Variable/Read/ReadVariableOp").values()
    np.testing.assert_array_equal(result, W)


def test_without_an_output_file_results_are_printed(folder, capsys):
    assert main(["run", "saved", "--input", "in.npz"]) == 0
    assert capsys.readouterr().out == f"y: float32 (2, 4)\n{Y}\n"


def test_inputs_are_widened_and_narrowed_within_their_kind(folder):
    for x in X.astype(np.float64), X.astype(np.int64), X.astype(">f4"), np.asfortranarray(X):
        np.savez_compressed("in.npz", x=x)
        np.testing.assert_array_equal(run("saved")["y"], Y, strict=True)


def test_strings_need_no_pickle(folder):
    np.savez("in.npz", x=[["naïve", ""]])
    assert run("saved --signature echo")["file"].tolist() == [["naïve".encode(), b""]]


@pytest.mark.parametrize("strings", [[[b"\xff\0", b"", b"\0"]], b"\0", b"a\0b", []], ids=str)
def test_strings_lose_no_bytes(strings, folder):
    write_arrays("in.npz", {"x": np.array(strings, object)})
    run("saved --signature echo")
    assert arrays.read("out.npz")["file"].tolist() == strings


def test_ragged_and_bfloat16_results_are_plain_arrays(folder):
    results = {key: x.tolist() for key, x in run("saved --signature kinds").items()}
    values = X.tolist()
    assert results == {"ragged_flat_values": values, "ragged_row_splits_0": [0, 2], "short": values}


def write(name, content):
    return lambda folder: (folder / name).write_bytes(content)


def inputs(**named):
    return lambda folder: np.savez(folder / "in.npz", **named)


FAILURES = [
    ("saved", inputs(image=X), "x=float32 (None, 3)"),
    ("saved", inputs(x=X.T), "expected float32 (None, 3), but got float32 (3, 2)"),
    ("saved", inputs(x=["text"]), "but got string"),
    ("saved", inputs(x=np.array([{}])), "pickled"),
    ("saved", write("in.npz", b"1,2,3"), "in.npz is not an .npz file"),
    ("saved", lambda folder: (folder / "in.npz").unlink(), "cannot read in.npz"),
    ("saved --signature absent", None, "'serving_default'"),
    ("saved --signature python", None, "may not call Python with EagerPyFunc"),
    ("saved --tags train", None, "[['serve']]"),
    ("saved --output absent/out.npz", None, "cannot write absent/out.npz"),
    ("saved --output saved", None, "cannot write saved"),
    ("saved/variables/variables", None, "no .meta file"),
    (".", None, "folders in it do (saved)"),
    ("absent", None, "absent does not exist"),
    ("frozen.pb --fetch absent", None, "no tensor 'absent'"),
    ("frozen.pb --fetch y:1", None, "'y' has 1 outputs"),
    ("saved --feed other", None, "--feed names ['other'], but the inputs are ['x']"),
    ("frozen.pb --fetch y --feed product", None, "nor the names in an .npz file"),
    ("frozen.pb --signature y", None, "--fetch"),
    ("frozen.pb --tags serve", None, "--tags is for SavedModels"),
    ("frozen.pb", inputs(), "'x': You must feed"),
    ("frozen.pb", write("frozen.pb", b""), "frozen.pb holds no graph"),
    ("frozen.pb", write("frozen.pb", b"\n\x7f"), "frozen.pb does not hold"),
    ("frozen.pb", write("frozen.pb", b"version https://git-lfs.github.com"), "git lfs pull"),
    ("model.tflite", write("model.tflite", b"\0\0\0\0TFL3"), "TensorFlow Lite"),
    ("training", lambda folder: (folder / "training/model.index").write_text(""), "model.index"),
]


@pytest.mark.parametrize(("command", "spoil", "says"), FAILURES, ids=[row[2] for row in FAILURES])
def test_failure_is_one_message_and_keeps_the_earlier_output(command, spoil, says, folder, capsys):
    (folder / "out.npz").write_bytes(b"earlier")
    if spoil:
        spoil(folder)
    before = sorted(folder.iterdir())
    assert main(["run", "--input", "in.npz", "--output", "out.npz", *command.split()]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert says in message
    assert (folder / "out.npz").read_bytes() == b"earlier"
    assert sorted(folder.iterdir()) == before


def test_failure_while_writing_keeps_the_earlier_output(tmp_path):
    (path := tmp_path / "out.npz").write_bytes(b"earlier")
    with pytest.raises(ValueError, match="pickle"):
        write_arrays(str(path), {"fine": X, "unstorable": np.zeros(1, [("field", object)])})
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"earlier", [path])


def test_inspect_saved_model(folder, capsys):
    report = inspect("saved", capsys)
    assert (
        "Signature serving_default input x float32 (None, 3) output y float32 (None, 4)" in report
    )
    assert "Parameters: 12 " in report
    assert "MatMul(1)" in report
    assert "cannot run: EagerPyFunc" in report
    assert "EagerPyFunc calls Python code" in report
    assert "has all of these ops" in inspect("saved --signature echo", capsys)


@pytest.mark.parametrize("model", ["frozen.pb", "frozen.pbtxt", "training/model.meta"])
def test_inspect_suggests_inputs_and_outputs(model, folder, capsys):
    report = inspect(model, capsys)
    assert "input x:0 float32 (None, 3) output y:0 float32" in report
    assert report.count(" output ") == 1
    assert "Parameters: 12 " in report


def test_inspect_finds_the_answer_behind_a_loss(tensorflow, tmp_path, capsys):
    tf, v1 = tensorflow, tensorflow.compat.v1
    with tf.Graph().as_default():
        x, labels = (v1.placeholder(tf.float32, name=name) for name in ("x", "labels"))
        answer = tf.multiply(x, v1.Variable(1.0), name="prediction")
        v1.train.AdamOptimizer().minimize(tf.square(answer - labels, name="loss"))
        v1.train.export_meta_graph(path := str(tmp_path / "model.meta"))
    assert "output prediction:0 float32 <unknown> output loss:0" in inspect(path, capsys)
    assert main(["run", path]) == 1
    assert "--fetch. Likely ones: prediction:0, loss:0" in capsys.readouterr().err


def test_runs_as_a_module():
    command = [sys.executable, "-m", "tenfold", "--version"]
    assert subprocess.check_output(command, text=True) == f"tenfold {tenfold.__version__}\n"
