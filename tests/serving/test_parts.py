"""Parsing, batching and warming, without a process or a port."""

import json
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pytest

import tenfold as tf
from tenfold.base import errors, tensor_protos
from tenfold.compiler import native
from tenfold.runtime.routine import Routine
from tenfold.serving import json_text, messages, settings
from tenfold.serving.batching import Batcher, Batching
from tenfold.serving.models import Models
from tenfold.storage.records import framed
from tests.serving.servers import PATIENCE, save_scale, until


def plain(document):
    return json.loads(json.dumps(document, default=np.ndarray.tolist))


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setenv("TENFOLD_COMPILE", "always")
    native.forget()
    yield
    native.forget()


@pytest.mark.parametrize("seed", range(60))
def test_arrays_are_what_the_text_says_however_it_is_bent(seed, compiled):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(*rng.integers(1, 4, rng.integers(0, 3)), 400, 3)) * 100
    lists = (values if seed % 2 else values.astype(int)).tolist()
    documents = [{"instances": lists}, {"a": "b", "inputs": {"x": lists, "y": 1, "z": ["s"]}}]
    document = [*documents, {"instances": [{"x": lists}]}][seed % 3]
    text = json.dumps(document, indent=[None, 1][seed % 5 == 0]).encode() + b" " * 8000
    parsed = json_text.parse(text, arrays=True)
    assert "array" in repr(parsed) and plain(parsed) == document
    rows = lists
    while isinstance(rows[0][0], list):
        rows = rows[-1]
    first, second = (rows[n] for n in rng.choice(len(rows), 2, replace=False))
    bends = [
        lambda: first.append(second.pop()),
        lambda: first.append([first.pop()]),
        lambda: first.__setitem__(1, [True, None, "1", "],[", 0.5, [], {}][seed % 7]),
        lambda: document.update(note="[,"),
    ]
    bends[seed % 4]()
    assert (
        plain(json_text.parse(json.dumps(document).encode() + b" " * 8000, arrays=True)) == document
    )


def test_numbers_are_rounded_as_python_rounds_them(compiled):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=1500) * 10.0 ** rng.integers(-45, 45, 1500)).tolist()
    words = [form.format(x) for x in values for form in ("{!r}", "{:.6E}")]
    words += map(repr, rng.normal(size=1500).astype(np.float32).tolist())
    ties = [(Decimal(x) + Decimal(np.nextafter(x, 9e99))) / 2 for x in rng.uniform(1e12, 1e16, 99)]
    words += [f"{tie:.4f}" for tie in ties]
    words += ["-0", "-0.0", "0e0", "1e23", "5e-324", "1e999", "1e-999", "9007199254740993.0"]
    words += ["-0." + "0" * 1100 + "1e999", "-" + "12" * 20 + ".5e-7"]
    text = '{"x": [7, -0, %s]}' % ",".join(words)  # noqa: UP031
    expected = np.array(json.loads(text)["x"], np.float64)
    assert json_text.parse(text.encode(), arrays=True)["x"].tobytes() == expected.tobytes()


def test_integers_keep_every_digit(compiled):
    for last in 10 - 2**63, 2**63, 10**30:
        document = {"x": [[2**53 + 1, -7]] * 500, "y": [0.5, last], "z": [0, last]}
        parsed = json_text.parse(json.dumps(document).encode(), arrays=True)
        assert plain(parsed)["x"] == document["x"] and plain(parsed)["z"] == document["z"]


def test_damaged_text_is_read_as_without_arrays(compiled):
    def outcome(text, arrays):
        try:
            return plain(json_text.parse(text + b" " * 4096, arrays=arrays))
        except errors.InvalidArgumentError as problem:
            return problem.message

    rng = np.random.default_rng(0)
    whole = b'{"a\\"[1": [[10, -2], [3, 4]], "b": [0.5e+1, 1.234567890625], "c": [[], "[2]"]}'
    for _ in range(300):
        at, code = (
            rng.integers(len(whole)),
            bytes(rng.choice(list(b'[],"\\-+.e09 }\xff'), 1).tolist()),
        )
        text = whole[:at] + code * rng.integers(2) + whole[at + rng.choice([0, 1, 1, 99]) :]
        assert outcome(text, True) == outcome(text, False), text


def test_batches_are_padded_and_a_bad_call_fails_alone():
    sizes, gate = [], threading.Event()

    def run(inputs):
        sizes.append(inputs["x"].shape)
        if (inputs["x"] <= 0).any():
            raise errors.InvalidArgumentError.of("not positive")
        return {"y": inputs["x"] * 2}

    with ThreadPoolExecutor(1) as workers:
        workers.submit(gate.wait, PATIENCE)
        batcher, rng = Batcher(run, workers, Batching((1, 4, 8))), np.random.default_rng(0)
        arrays = [rng.integers(1, 9, (rng.integers(1, 4), 1 + n % 2)) for n in range(40)]
        arrays[7] = np.zeros((1, 2))
        futures = [batcher.submit({"x": x}) for x in arrays]
        assert futures.pop().cancel()
        gate.set()
        for number, (x, future) in enumerate(zip(arrays, futures, strict=False)):
            if number == 7:
                assert future.exception(PATIENCE).message == "not positive"
            else:
                assert np.array_equal(future.result(PATIENCE)["y"], x * 2)
    assert {rows for rows, _ in sizes} <= {1, 4, 8} and len(sizes) < 25


def test_outputs_without_rows_are_not_shared_out():
    with ThreadPoolExecutor(1) as workers:
        batcher = Batcher(lambda inputs: {"y": inputs["x"].sum()}, workers, Batching((5,), 60))
        futures = [batcher.submit({"x": np.ones(n)}) for n in (2, 3)]
        assert [future.result(PATIENCE)["y"] for future in futures] == [2, 3]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", Batching()),
        ("max_batch_size { value: 6 } num_batch_threads { value: 8 }", Batching((1, 2, 4, 6))),
        ("allowed_batch_sizes: [8, 2] batch_timeout_micros {value: 5000}", Batching((2, 8), 0.005)),
    ],
)
def test_batching_parameters(tmp_path, text, expected):
    (tmp_path / "file").write_text(text)
    assert settings.read_batching(str(tmp_path / "file")) == expected


@pytest.fixture
def served(tmp_path):
    with ThreadPoolExecutor(2) as workers:

        def served(path=tmp_path, **options):
            sources = {"m": settings.Source(str(path))}
            (models := Models(settings.Settings(sources.copy, **options), workers)).refresh()
            return models

        yield served


def newest(models, key=""):
    return models["m"].find(None, None).signature(key)


def answer(models, inputs):
    outputs = newest(models).start(inputs)
    return (outputs.result(PATIENCE) if isinstance(outputs, Future) else outputs)["y"]


def test_a_new_version_is_compiled_for_the_old_ones_shapes(served, monkeypatch):
    base, inputs = "ram://serving/warmed", {"x": np.ones(7, np.float32)}
    save_scale(f"{base}/1", 1)
    models = served(base)
    until(lambda: not isinstance(newest(models).start(inputs), Future))
    save_scale(f"{base}/2", 2)
    models.refresh()
    for slow in "interpret", "_compiled":
        monkeypatch.setattr(Routine, slow, None)
    assert answer(models, inputs).tolist() == [2] * 7


def test_a_version_that_was_replaced_is_freed(served, tmp_path):
    save_scale(tmp_path / "1", 1)
    models = served(batching=Batching())
    old = weakref.ref(newest(models))
    save_scale(tmp_path / "2", 2)
    for _ in range(2):
        models.refresh()
    assert old() is None


def test_only_the_warm_up_file_may_change_state(served, tmp_path):
    model = tf.Module()
    model.count = tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def count(x):
        return {"y": tf.fill(tf.shape(x), model.count.assign_add(1))}

    def save(number, *arrays):
        tf.saved_model.save(model, str(tmp_path / number), signatures=count)
        (extra := tmp_path / number / "assets.extra").mkdir()
        requests = [{"inputs": {"x": tensor_protos.from_array(x)}} for x in arrays]
        logs = [messages.PredictionLog(predict_log={"request": each}) for each in requests]
        records = b"".join(framed(log.SerializeToString()) for log in logs)
        (extra / "tf_serving_warmup_requests").write_bytes(records)

    x = np.ones(3, np.float32)
    save("1")
    models = served(batching=Batching())
    assert [answer(models, {"x": x})[0] for _ in range(10)] == list(range(1, 11))
    save("2", x, x)
    save("3", x.astype(np.int32))
    models.refresh()
    assert answer(models, {"x": x})[0] == 3
    failed = models["m"].status(3, None).model_version_status[0].status
    assert failed.error_code == errors.INVALID_ARGUMENT


def test_a_version_whose_asset_was_half_copied_is_loaded_again(served, tmp_path):
    (tmp_path / "words").write_text("whole")
    model = tf.Module()
    model.asset = tf.saved_model.Asset(str(tmp_path / "words"))
    read = tf.function(lambda: {"y": tf.io.read_file(model.asset)}, input_signature=[])
    tf.saved_model.save(model, str(tmp_path / "1"), signatures=read)
    (asset := tmp_path / "1" / "assets" / "words").unlink()
    models = served()
    assert not models["m"].is_ready
    versions = set()
    for text in "wh", "whole":
        asset.write_text(text)
        for _ in range(2):
            models.refresh()
            versions.add(models["m"].find(None, None))
        assert answer(models, {}) == text.encode()
    assert len(versions) == 2
