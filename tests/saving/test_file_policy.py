"""What a graph that came from a file may read, write and reach."""

import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import tenfold as tf
from tenfold.cli.main import main
from tenfold.core import file_policy
from tenfold.core.file_policy import ALLOW_READ as SETTING

v1, ops = tf.compat.v1, tf.raw_ops
# AutoGraph cannot tell nested lambdas apart, and these need no conversion.
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*do_not_convert")
TEXT = [tf.TensorSpec([], tf.string)]


def refused(op="ReadFile"):
    return pytest.raises(tf.errors.PermissionDeniedError, match=f"{op}.*may not read.*{SETTING}")


@pytest.fixture(autouse=True)
def nothing_allowed(monkeypatch):
    for setting in SETTING, file_policy.ALLOW_WRITE, file_policy.ALLOW_CONNECT:
        monkeypatch.delenv(setting, raising=False)


@pytest.fixture
def outside(tmp_path):
    """A file and a checkpoint, in a folder whose name starts as the model's does."""
    (folder := tmp_path / "model-not").mkdir()
    (folder / "words").write_text("words")
    tf.train.Checkpoint(x=tf.Variable(7.0)).write(str(folder / "words"))
    return str(folder / "words")


@pytest.fixture
def loaded(tmp_path):
    def save_and_load(body, signature=(), **children):
        module = tf.Module()
        module.f = tf.function(body, input_signature=signature, autograph=False)
        for name, child in children.items():
            setattr(module, name, child)
        tf.saved_model.save(module, str(tmp_path / "model"))
        return tf.saved_model.load(str(tmp_path / "model"))

    return save_and_load


def test_the_paths_of_a_call_are_gathered_once(loaded, outside, monkeypatch):
    model = loaded(partial(tf.map_fn, tf.io.read_file), [tf.TensorSpec([None], tf.string)])
    decoded, decode = [], os.fsdecode
    monkeypatch.setattr(os, "fsdecode", lambda path: decoded.append(path) or decode(path))
    assert model.f([outside] * 200).numpy().tolist() == [b"words"] * 200
    assert 200 <= len(decoded) < 2000


KEY = "x/.ATTRIBUTES/VARIABLE_VALUE"


def fill_table(path):
    table = ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
    fill = ops.InitializeTableFromTextFileV2(
        table_handle=table, filename=path, key_index=-2, value_index=-1
    )
    with tf.control_dependencies([fill]):
        return ops.LookupTableSizeV2(table_handle=table)


READERS = {
    "ReadFile": tf.io.read_file,
    "MatchingFiles": tf.io.matching_files,
    "InitializeTableFromTextFileV2": fill_table,
    "Restore": lambda path: ops.Restore(file_pattern=path, tensor_name=KEY, dt=tf.float32),
    "RestoreSlice": lambda path: ops.RestoreSlice(
        file_pattern=path, tensor_name=KEY, shape_and_slice="", dt=tf.float32
    ),
    "RestoreV2": lambda path: ops.RestoreV2(
        prefix=path, tensor_names=[KEY], shape_and_slices=[""], dtypes=[tf.float32]
    )[0],
}


def graph_def_of(read, path):
    with tf.Graph().as_default() as graph:
        tf.identity(read(tf.constant(path, name="path")), name="result")
    return graph.as_graph_def()


def imported(graph_def, feeds=None, **options):
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph_def, name="", **options)
        return session.run("result:0", feeds)


@pytest.mark.parametrize("op", READERS)
def test_a_path_is_read_only_if_built_here_fed_or_allowed(op, outside, monkeypatch):
    with tf.Graph().as_default(), v1.Session() as session:
        want = session.run(READERS[op](outside))
    graph_def = graph_def_of(READERS[op], outside)
    with refused(op):
        imported(graph_def)
    assert imported(graph_def, {"path:0": outside}) == want
    assert imported(graph_def, input_map={"path:0": outside}) == want
    monkeypatch.setenv(SETTING, os.pathsep.join(["", os.path.dirname(outside)]))
    assert imported(graph_def) == want


def test_a_passed_path_holds_for_one_call(loaded, outside):
    def body(path):
        return tf.cond(path == "", lambda: tf.io.read_file(outside), lambda: tf.io.read_file(path))

    model = loaded(body, TEXT)
    assert model.f(outside).numpy() == b"words"
    with refused():
        model.f("")


def test_a_path_is_passed_through_a_function(loaded, outside):
    model = loaded(lambda path: tf.io.read_file(path), TEXT)
    assert tf.function(model.f, autograph=False)(tf.constant(outside)).numpy() == b"words"
    assert tf.function(lambda: model.f(outside), autograph=False)().numpy() == b"words"


def test_a_passed_folder_does_not_cover_its_files(loaded, outside):
    with refused():
        loaded(lambda path: tf.io.read_file(path + "/words"), TEXT).f(os.path.dirname(outside))


def test_a_passed_pattern_covers_its_matches(loaded, outside):
    model = loaded(lambda pattern: tf.io.read_file(tf.io.matching_files(pattern)[0]), TEXT)
    assert model.f(outside[:-1] + "?").numpy() == b"words"


def test_a_captured_path_is_refused_however_the_model_is_called(loaded, outside):
    path = tf.constant(outside)
    model = loaded(lambda: tf.io.read_file(path))
    with refused():
        model.f()
    with refused():
        tf.function(model.f, autograph=False)()
    with refused(), tf.GradientTape():
        model.f()


@pytest.mark.parametrize(
    ("op", "name"),
    [
        ("ReadFile", "../model-not/words"),
        ("ReadFile", "link/words"),
        ("MatchingFiles", "*/words"),
        ("RestoreV2", "linked"),
    ],
)
def test_no_path_leads_out_of_the_folder(op, name, loaded, outside, tmp_path):
    folder = tmp_path / "model"
    model = loaded(lambda: READERS[op](f"{folder}/{name}"))
    (folder / "link").symlink_to(os.path.dirname(outside))
    (folder / "linked.index").symlink_to(f"{outside}.index")
    with refused(op):
        model.f()


def test_links_of_a_download_cache_are_followed_but_no_others(loaded, outside, tmp_path):
    asset, weight, folder = tf.saved_model.Asset(outside), tf.Variable(2.0), tmp_path / "model"
    loaded(lambda: tf.io.read_file(asset.asset_path), asset=asset, weight=weight)
    (tmp_path / "blobs").mkdir()
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        blob = tmp_path / "blobs" / hashlib.sha256(path.read_bytes()).hexdigest()
        path.symlink_to(path.replace(blob))
    model = tf.saved_model.load(str(folder))
    assert (model.f().numpy(), model.weight.numpy()) == (b"words", 2.0)
    (folder / "assets" / "words").unlink()
    (folder / "assets" / "words").symlink_to(outside)
    with refused():
        model.f()


def test_an_asset_that_the_loader_feeds_is_not_passed_by_the_caller(outside, tmp_path):
    from tenfold.base import protos

    meta_graph = protos.MetaGraphDef(graph_def=graph_def_of(tf.io.read_file, "author's"))
    meta_graph.asset_file_def.add(filename="words", tensor_info={"name": "path:0"})
    meta_graph.collection_def["legacy_init_op"].node_list.value.append("result")
    (assets := tmp_path / "model" / "assets").mkdir(parents=True)
    saved = protos.SavedModel(meta_graphs=[meta_graph]).SerializeToString()
    (assets.parent / "saved_model.pb").write_bytes(saved)
    (assets / "words").symlink_to(outside)
    with refused():
        tf.saved_model.load(str(assets.parent))
    with refused(), v1.Session(graph=tf.Graph()) as session:
        v1.saved_model.loader.load(session, [], str(assets.parent))


def test_a_function_cut_from_an_import_stays_confined_in_another(outside):
    graph_def = graph_def_of(tf.io.read_file, outside)
    wrapped = v1.wrap_function(lambda: tf.import_graph_def(graph_def, name=""), [])
    cut = wrapped.prune([], "result:0")
    with refused():
        tf.function(lambda: cut(), autograph=False)()


def test_the_command(outside, tmp_path, capsys, monkeypatch):
    (tmp_path / "graph.pb").write_bytes(graph_def_of(tf.io.read_file, outside).SerializeToString())
    np.savez(tmp_path / "in.npz", path=np.array(outside.encode()))
    command = ["run", str(tmp_path / "graph.pb"), "--fetch", "result"]
    assert main(command) == 1
    assert SETTING in capsys.readouterr().err
    assert main([*command, "--input", str(tmp_path / "in.npz")]) == 0
    monkeypatch.setenv(SETTING, outside)
    assert main(command) == 0
    assert "words" in capsys.readouterr().out


def unwritten(op):
    pattern = f"{op}.*may not write.*{file_policy.ALLOW_WRITE}"
    return pytest.raises(tf.errors.PermissionDeniedError, match=pattern)


def save(prefix):
    return ops.SaveV2(prefix=prefix, tensor_names=["x"], shape_and_slices=[""], tensors=[1.0])


def test_no_file_is_written_even_if_passed_or_the_models_own(loaded, tmp_path, monkeypatch):
    model = loaded(lambda path: tf.io.write_file(path, "new"), TEXT)
    for path in tmp_path / "out" / "file", tmp_path / "model" / "file":
        with unwritten("WriteFile"):
            model.f(str(path))
        assert not path.exists()
    monkeypatch.setenv(file_policy.ALLOW_WRITE, str(tmp_path / "out"))
    model.f(str(tmp_path / "out" / "file"))
    assert (tmp_path / "out" / "file").read_text() == "new"
    (tmp_path / "out" / "link").symlink_to(tmp_path / "model")
    with unwritten("WriteFile"):
        model.f(str(tmp_path / "out" / "link" / "file"))


@pytest.mark.parametrize("suffix", ["x", "/x", "_temp/../x", "/../model/variables/variables"])
def test_a_checkpoint_is_written_only_to_the_passed_prefix(suffix, loaded, tmp_path):
    with unwritten("SaveV2"):
        loaded(lambda prefix: save(prefix + suffix), TEXT).f(str(tmp_path / "state"))
    assert os.listdir(tmp_path) == ["model"]


def test_a_merge_cannot_take_a_checkpoint_away(loaded, outside, tmp_path):
    def merge(prefix):
        ops.MergeV2Checkpoints(checkpoint_prefixes=[outside], destination_prefix=prefix)

    with unwritten("MergeV2Checkpoints"):
        loaded(merge, TEXT).f(str(tmp_path / "state"))
    assert os.path.exists(f"{outside}.index")


@pytest.mark.parametrize("sharded", [False, True])
def test_tensorflows_saver_writes_where_it_is_told(sharded, tensorflow, tmp_path):
    with tensorflow.Graph().as_default() as graph:
        weight = tensorflow.compat.v1.Variable([1.0, 2.0], name="w")
        saver = tensorflow.compat.v1.train.Saver(sharded=sharded).as_saver_def()
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph.as_graph_def(), name="")
        session.run(weight.initializer.name)
        session.run(saver.save_tensor_name, {saver.filename_tensor_name: str(tmp_path / "state")})
    assert tensorflow.train.load_variable(str(tmp_path / "state"), "w").tolist() == [1, 2]
    assert sorted(os.listdir(tmp_path)) == ["state.data-00000-of-00001", "state.index"]


@pytest.mark.parametrize("op", READERS)
@pytest.mark.parametrize("uri", ["ram://elsewhere/words", "file://{}", "file://host{}"])
def test_a_uri_is_no_way_out(op, uri, loaded, outside, tmp_path, monkeypatch):
    model = loaded(lambda: READERS[op](uri.format(outside)))
    monkeypatch.chdir(tmp_path / "model")  # where the URI, taken for a path, would be inside
    with refused(op):
        model.f()


def test_a_folder_of_another_file_system_can_be_allowed(loaded, tmp_path, monkeypatch):
    folder = f"ram://{tmp_path.name}"
    for name in "in/words", "out":
        tf.io.write_file(f"{folder}/{name}", "words")
    monkeypatch.setenv(SETTING, os.pathsep.join([str(tmp_path), f"{folder}/in"]))
    model = loaded(lambda name: tf.io.read_file(f"{folder}/in/" + name), TEXT)
    assert model.f("words").numpy() == b"words"
    with refused():
        model.f("../out")


def test_a_collective_needs_its_setting(monkeypatch):
    keys = {"group_size": 1, "group_key": 7001, "instance_key": 1, "ordering_token": []}
    reduce = partial(ops.CollectiveReduceV2, input=[2.0], merge_op="Add", final_op="Id", **keys)
    graph_def = graph_def_of(lambda _: reduce(), "")
    with pytest.raises(tf.errors.PermissionDeniedError, match=file_policy.ALLOW_CONNECT):
        imported(graph_def)
    monkeypatch.setenv(file_policy.ALLOW_CONNECT, "1")
    assert imported(graph_def) == [2]


def total_length(dataset):
    return dataset.reduce(0, lambda total, line: total + tf.strings.length(line))


def one(path):
    return tf.data.Dataset.from_tensors(path)


DATASETS = {
    "lines": lambda path: tf.data.TextLineDataset(path),
    "fixed": lambda path: tf.data.FixedLengthRecordDataset(path, 5),
    "mapped": lambda path: one(path).repeat(4).map(tf.io.read_file, 2).take(1).prefetch(1),
    "interleaved": lambda path: one(path).interleave(tf.data.TextLineDataset, 2, 1, 2).prefetch(1),
    "nested": lambda path: one(0).flat_map(lambda _: one(path).map(tf.io.read_file)),
}


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_reads_only_what_the_call_that_built_it_may(name, loaded, outside):
    def body(path):
        return total_length(DATASETS[name](tf.where(path == "", outside, path)))

    model = loaded(body, TEXT)
    assert model.f(outside).numpy() == 5
    with refused("(Dataset|ReadFile)"):
        model.f("")


def test_the_users_own_dataset_passes_its_elements_to_a_model(loaded, outside):
    model = loaded(lambda path: tf.io.read_file(path), TEXT)
    assert [x.numpy() for x in one(outside).map(model.f, 2).prefetch(1)] == [b"words"]


@pytest.mark.parametrize("kind", ["constant", "variable"])
@pytest.mark.parametrize(
    "use",
    [
        lambda f: list(one(0).map(lambda _: f())),
        lambda f: list(one("text").map(lambda _: f(), 2)),
        lambda f: list(one("text").flat_map(lambda _: one(f()))),
        lambda f: one("text").reduce("", lambda state, _: f()),
        lambda f: list(one("text").scan("", lambda state, _: (state, f()))),
    ],
)
def test_the_users_own_dataset_does_not_pass_a_model_its_captures(use, kind, loaded, outside):
    path = tf.constant(outside) if kind == "constant" else tf.Variable(outside)
    model = loaded(lambda: tf.io.read_file(path), path=path)
    with refused():
        use(model.f)


def test_a_saved_dataset_in_the_folder_may_not_link_out_of_it(loaded, tmp_path):
    one("words").save(str(tmp_path / "secret"))
    shutil.copytree(tmp_path / "secret", own := tmp_path / "own")

    def body():
        return total_length(tf.data.Dataset.load(str(tmp_path / "model" / "own"), TEXT[0]))

    model = loaded(body)
    (run,) = [x for x in own.rename(tmp_path / "model" / "own").iterdir() if x.is_dir()]
    assert model.f().numpy() == 5
    shutil.rmtree(run)
    run.symlink_to(tmp_path / "secret" / run.name)
    with refused("LoadDataset"):
        model.f()


def test_a_cache_or_a_summary_writer_makes_no_file(loaded, tmp_path):
    path = str(tmp_path / "out")
    with unwritten("CacheDataset"):
        loaded(lambda path: total_length(one("a").cache(path)), TEXT).f(path)

    def write(path):
        settings = {"max_queue": 1, "flush_millis": 1, "filename_suffix": ""}
        ops.CreateSummaryFileWriter(writer=ops.SummaryWriter(), logdir=path, **settings)

    with unwritten("CreateSummaryFileWriter"):
        loaded(write, TEXT).f(path)
    assert os.listdir(tmp_path) == ["model"]


def test_a_function_that_a_models_op_keeps_has_only_the_rights_of_that_call(loaded, outside):
    model, text = (
        loaded(lambda path: tf.io.read_file(path), TEXT),
        np.array(outside.encode(), object),
    )
    keep = file_policy.Confinement().guarded(lambda: file_policy.carried(model.f), [], {})
    with file_policy.passing([text]):
        entitled = keep()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(entitled, outside).result().numpy() == b"words"
        with refused():
            pool.submit(keep(), outside).result()
