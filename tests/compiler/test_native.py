"""Native functions give the same as machine code and as Python, on good and on damaged data."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

import tenfold as tf
from tenfold.compiler import native
from tenfold.ops import _hashes
from tenfold.ops._features import read_features
from tenfold.ops._index import Index
from tenfold.ops._numbers_in import numbers, to_number
from tenfold.ops._strings import vector


@pytest.fixture
def both_ways(monkeypatch):
    def outcome(mode, call):
        monkeypatch.setenv("TENFOLD_COMPILE", mode)
        native.forget()
        try:
            return call()
        except (ValueError, IndexError) as error:
            return repr(error)

    def agreed(call):
        result = outcome("always", call)
        np.testing.assert_equal(result, outcome("never", call))
        return result

    yield agreed
    native.forget()


@native.native
def copy_from(numbers, places, copies):
    for i in range(len(places)):
        copies[i] = numbers[places[i]] // places[0]
    return len(places)


def test_machine_code_runs_and_leaves_errors_to_python(both_ways, monkeypatch):
    numbers, copies = np.arange(10, 20), np.zeros(2, np.int32)
    assert both_ways(lambda: copy_from(numbers, np.array([1, 9]), copies)) == 2
    assert "IndexError" in both_ways(lambda: copy_from(numbers, np.array([1, 10]), copies))
    assert "IndexError" in both_ways(lambda: copy_from(numbers, np.array([1, 2, 3]), copies))
    monkeypatch.setenv("TENFOLD_COMPILE", "always")
    with pytest.raises(ZeroDivisionError):
        copy_from(numbers, np.array([0]), copies)
    monkeypatch.setattr(copy_from, "function", None)
    assert copy_from(numbers, np.array([2, 8]), copies) == 2 and copies.tolist() == [6, 9]


@native.native
def mix_rows(rows, scale, counts):
    height, width = rows.shape
    for i in range(1, height):
        row = rows[i]
        row[1:] -= rows[i, 0] * rows[i - 1][1:]
        row /= max(abs(row[0]), 0.5)
        counts[i, 1] = int(np.floor(math.log(scale) * float(row[width - 1])))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("width", [3, 20_000])
def test_floats_round_and_fail_as_in_python(both_ways, dtype, width):
    def mixed(scale, columns=2):
        rows = np.random.default_rng(4).normal(size=(5, width)).astype(dtype)
        mix_rows(rows, scale, counts := np.zeros((5, columns), np.int32))
        return rows, counts

    assert both_ways(lambda: mixed(1e9))[1].any()
    assert "ValueError" in both_ways(lambda: mixed(0.0))
    assert "ValueError" in both_ways(lambda: mixed(math.nan))
    assert "IndexError" in both_ways(lambda: mixed(2.0, columns=1))


@native.native
def doubled(texts, results, tail):
    out = bytearray()
    for i in range(len(texts)):
        out.clear()
        out += texts[i]
        out += texts[i]
        out.append(tail[i])
        results[0] = texts[i][:2]  # which the next one drops
        results[i + 1] = bytes(out)


def test_strings_are_made_shared_and_freed(both_ways):
    texts = vector([b"abc", b"abd", b"", b"x" * 5000, b"ab", b"\0", b"abc"])

    def call(tail):
        doubled(texts, results := np.empty(8, object), tail)
        return results.tolist()

    whole = texts[4]
    count = sys.getrefcount(whole)
    assert both_ways(lambda: call(b"!" * 7)) == [b"ab", *[2 * x + b"!" for x in texts]]
    assert sys.getrefcount(whole) == count
    assert "IndexError" in both_ways(lambda: call(b"!"))


def test_each_call_may_have_other_kinds_of_arguments(monkeypatch):
    monkeypatch.setenv("TENFOLD_COMPILE", "always")
    places, copies = np.array([1, 3]), np.zeros(2, np.int32)
    for dtype in "i8", "i2", "i8", "u1", "q":
        copy_from(np.arange(10, 20, dtype=dtype), places, copies)
        assert copies.tolist() == [11, 13]
    with pytest.raises(TypeError, match="dense"):
        copy_from(np.arange(20)[::2], places, copies)


@native.native
def divide(x, y):
    for i in range(len(x)):
        x[i] = x[i] / y[i] if abs(y[i]) else -x[i] * complex(0, 1)


@pytest.mark.parametrize(("dtype", "scale"), [("c8", 1e30), ("c16", 1e-200)])
def test_complex_quotients_do_not_overflow(monkeypatch, dtype, scale):
    monkeypatch.setenv("TENFOLD_COMPILE", "always")
    x, y = (np.array([[1 + 2j, 3j, 2], [3 - 4j, -1, 0]]) * [scale, scale, 1]).astype(dtype)
    divide(x, y)
    np.testing.assert_allclose(x, [-0.2 + 0.4j, -3j, -2j], rtol=1e-6)


def test_another_process_finds_the_code_on_disk():
    script = "import tenfold as tf; print(tf.random.stateless_gamma([2], [1, 2], 3.0).numpy())"
    no_compiler = "from tenfold.compiler.llvm import engine; engine.generate = None;"
    environment = os.environ | {"TENFOLD_COMPILE": "always"}
    first, second = (
        subprocess.check_output([sys.executable, "-c", start + script], env=environment)
        for start in ("", no_compiler)
    )
    assert first == second


def test_hashes_of_every_length(both_ways):
    rng = np.random.default_rng(0)
    texts = vector(rng.bytes(n) for n in range(200))
    for hashed in (
        _hashes.fingerprints,
        _hashes.murmur_hashes,
        lambda x: _hashes.sip_hashes(x, [1, -2]),
    ):
        assert len(set(both_ways(lambda hashed=hashed: hashed(texts)).tolist())) == len(texts)


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8", "O"])
def test_an_index_is_a_dictionary(both_ways, dtype):
    drawn = np.random.default_rng(1).integers(-300, 300, (2, 500)) * (1 << 40 | 1)
    keys, wanted = (
        vector(b"%d" % x for x in row) if dtype == "O" else row.astype(dtype) for row in drawn
    )
    firsts = {key: i for i, key in reversed(list(enumerate(keys.tolist())))}
    found = both_ways(lambda: Index(keys).find(wanted, np.arange(-1, 500)))
    assert found.tolist() == [firsts.get(key, -1) for key in wanted.tolist()]


@pytest.mark.parametrize("dtype", [tf.float64, tf.float32, tf.int32, tf.uint64], ids=repr)
def test_short_decimals_are_read_as_all_others(both_ways, dtype):
    rng = np.random.default_rng(2)
    alphabet = np.frombuffer(b"0123456789000999..-e", np.uint8)
    for text in [
        b"-0",
        b"-0.0",
        b"",
        *(rng.choice(alphabet, n % 24).tobytes() for n in range(600)),
    ]:
        got = both_ways(lambda text=text: numbers([text], dtype).tobytes())
        with np.errstate(over="ignore"):
            assert got == both_ways(
                lambda text=text: dtype.numpy.type(to_number(text, dtype)).tobytes()
            )


def test_damaged_examples_are_refused_or_read_alike(both_ways):
    example, rng = tf.train.Example(), np.random.default_rng(3)
    example.features.feature["text"].bytes_list.value[:] = [b"one", b"", b"three" * 40]
    example.features.feature["real"].float_list.value[:] = [0.5, -2]
    example.features.feature["whole"].int64_list.value[:] = [-1, 300, 2**62]
    good, keys = example.SerializeToString(), ["text", "real", "whole", "real", "absent"]
    types = [tf.string, tf.float32, tf.int64, tf.float32, tf.int64]
    columns = both_ways(lambda: read_features(vector([good, b""]), keys, types))
    assert [(values.tolist(), counts.tolist()) for values, counts in columns[1:]] == [
        ([0.5, -2], [2, -1]),
        ([-1, 300, 2**62], [3, -1]),
        ([0.5, -2], [2, -1]),
        ([], [-1, -1]),
    ]
    refused = 0
    for _ in range(500):
        data = np.frombuffer(good, np.uint8)[: rng.choice([len(good), rng.integers(1, 300)])].copy()
        data[rng.integers(len(data), size=4)] = rng.integers(256, size=4)
        batch = vector([good, data.tobytes()])
        refused += type(both_ways(lambda batch=batch: read_features(batch, keys, types))) is str
    assert 100 < refused < 500


def test_a_table_answers_many_keys_as_it_does_few():
    words = [f"w{i}" for i in range(400)]
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(words[::2], words[1::2]), "?"
    )
    few = [table.lookup(tf.constant(words[i : i + 100])).numpy() for i in range(0, 400, 100)]
    np.testing.assert_array_equal(table.lookup(tf.reshape(words, [4, 100])), few)
