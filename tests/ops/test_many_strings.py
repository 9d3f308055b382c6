"""Seeded awkward inputs for the ops that have loops of their own, beside TensorFlow."""

import base64

import numpy as np
import pytest

import tenfold
from tenfold.ops._patterns import program

PIECES = [*(c.encode() for c in "aabbAZ01_  \t\n,,<>\0éÉ€😀"), b"<>", b"\xff", b"\x80", b"\xe2\x82"]
ATOMS = r"a b b é , . \d \w \S \pL [^a] [a-é] []<] [[:upper:]] \x00 \n \<"
SHAPES = [(), (0,), (1,), (40,), (3, 0), (5, 7), (2, 3, 4)]


def call(op, **arguments):
    return op, arguments


def pick(rng, items):
    return items[rng.integers(len(items))]


def texts(rng, shape=None, pieces=PIECES, longest=9):
    shape = pick(rng, SHAPES) if shape is None else shape
    chosen = (rng.integers(len(pieces), size=rng.integers(longest)) for _ in np.ndindex(shape))
    return np.fromiter((b"".join(pieces[i] for i in x) for x in chosen), object).reshape(shape)


def floats(rng, dtype):
    plain = rng.normal(size=60) * 10.0 ** rng.integers(-9, 12, 60)
    ties = rng.integers(-2000, 2000, 30) / 2.0 ** rng.integers(0, 9, 30)
    edges = [0, -0.0, np.inf, -np.nan, 9.9999996, 999999.5, 1e-4, 1e-5, 0.1, 1e22, 1e30, 1e-30]
    with np.errstate(over="ignore"):
        x = np.concatenate([plain, ties, edges]).astype(dtype)
    return x if dtype == "f8" else np.where(abs(x) < np.finfo(dtype).tiny, np.zeros_like(x), x)


def integers(rng, dtype):
    limits = np.iinfo(dtype)
    x = rng.integers(limits.min, limits.max, 40, dtype) >> rng.integers(0, limits.bits, 40, dtype)
    return np.concatenate([x, np.array([limits.min, limits.max], dtype)])


def splits(rng, count):
    return np.array([0, *sorted(rng.integers(count + 1, size=rng.integers(30))), count])


def pattern(rng, depth=2):
    repeats = ["", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,}", "{1,2}?"]
    parts = []
    for _ in range(rng.integers(1, 4)):
        if depth and rng.random() < 0.3:
            opening = pick(rng, ["(", "(", "(?:", "(?i:", "(?s:", "(?m:", "((?i)"])
            inner = "|".join(pattern(rng, depth - 1) for _ in range(rng.integers(1, 3)))
            parts.append(f"{opening}{inner}{pick(rng, ['', '', '', '|'])}){pick(rng, repeats)}")
        else:
            parts.append(pick(rng, ATOMS.split()) + pick(rng, repeats))
        parts.append(pick(rng, ["^", "$", r"\b", r"\B", r"\z", *[""] * 20]))
    return "".join(parts)


def joining(rng):
    x, separator = texts(rng), pick(rng, ["", "-", "é "])
    yield call("StringJoin", inputs=[x, texts(rng, ()), texts(rng, x.shape)], separator=separator)
    axes = rng.permutation(x.ndim)[: rng.integers(3)].astype(np.int32)
    yield call("ReduceJoin", inputs=x, reduction_indices=axes, separator=separator)
    x = texts(rng, (30, 2), longest=3)
    ids = rng.integers(9, size=x.shape[: rng.integers(1, 3)])
    yield call(
        "UnsortedSegmentJoin", inputs=x, segment_ids=ids, num_segments=9, separator=separator
    )
    pad_width = pick(rng, [-1, 0, 1, 3])
    yield call(
        "StringNGrams",
        data=x[:, 0],
        data_splits=splits(rng, 30),
        separator=separator,
        ngram_widths=rng.integers(1, 6, rng.integers(1, 3)).tolist(),
        left_pad="<",
        right_pad="",
        pad_width=pad_width,
        preserve_short_sequences=pad_width >= 0 and rng.random() < 0.5,
    )


def cutting(rng):
    x = texts(rng)
    yield call("StringStrip", input=x)
    yield call(pick(rng, ["StringLower", "StringUpper"]), input=x)
    yield call(
        "StringUpper",
        input=texts(rng, None, PIECES[: rng.integers(22)] or [b"z"]),
        encoding="utf-8",
    )
    yield call(
        "Substr", input=x + b"ab", pos=pick(rng, [0, 1, -2, 3]), len=pick(rng, [0, 2, 5, -1])
    )
    at = rng.integers(-2, 3, 7)
    x = texts(rng, pick(rng, [(1,), (7,), (3, 1), (3, 7)]), PIECES[:-3]) + b"ab"
    yield call("Substr", input=x, pos=at, len=at + 2, unit=pick(rng, ["BYTE", "UTF8_CHAR"]))
    x, mark = texts(rng, (pick(rng, [0, 1, 40]),)), pick(rng, ["", "", ",", "<>", "aa", " \0"])
    yield call("StringSplit", input=x, delimiter=mark, skip_empty=rng.random() < 0.5)
    yield call("StringSplitV2", input=x, sep=mark, maxsplit=pick(rng, [-1, -1, 0, 1, 2]))


def encoding(rng):
    x = texts(rng)
    yield call("EncodeBase64", input=x, pad=rng.random() < 0.5)
    coded = [base64.urlsafe_b64encode(text) for text in x.flat]
    yield call("DecodeBase64", input=np.array([*coded, *[y.strip(b"=") for y in coded]], object))
    yield call("DecodeBase64", input=texts(rng, (), [b"QQ", b"QQ", b"A", b"=", b"+"], 5))
    yield call("DecodePaddedRaw", input_bytes=x.ravel(), fixed_length=6, out_type="int16")
    yield call("DecodeRaw", bytes=texts(rng, (2,), [b"a\0", b"bc"], 3), out_type="int16")
    x = texts(rng, (pick(rng, [3, 1100]),), longest=4)
    options = {"input_encoding": "UTF-8", "errors": pick(rng, ["replace", "ignore"])}
    yield call("UnicodeDecodeWithOffsets", input=x, **options)
    output = pick(rng, ["UTF-8", "UTF-16-BE", "UTF-32-BE"])
    yield call("UnicodeTranscode", input=x, output_encoding=output, **options)
    yield call("UnicodeScript", input=rng.choice([-5, 65, 0x416, 0x4E2D, 2**30], 300).astype("i4"))


def writing(rng):
    layout = {"width": pick(rng, [-1, -1, 3, 12, 40]), "fill": pick(rng, ["", "", *" +-0#"])}
    style = pick(rng, [{}, {"scientific": True}, {"shortest": True}])
    x, precision = floats(rng, pick(rng, ["f2", "f4", "f8"])), pick(rng, [-1, -1, 0, 1, 3, 14, 17])
    yield call("AsString", input=x, precision=precision, **style, **layout)
    whole = integers(rng, pick(rng, ["i1", "i4", "i8", "u1", "u8"]))
    yield call("AsString", input=whole, **layout | {"fill": layout["fill"].strip("#")})
    given = [x[:-1], whole.reshape(2, 3, 7), texts(rng, None, PIECES[:-4]), whole > 0]
    yield call("StringFormat", inputs=[pick(rng, given)], summarize=pick(rng, [-1, 1, 3]))


def reading(rng):
    form = pick(rng, ["%r", "%.18e", "%.3f", " %+G", "%.25f"])
    x = [form % number for number in floats(rng, "f8").tolist()]
    halfway = ["9007199254740993", "9007199254740993.0000001", "1e23", "0.500000000000000166533"]
    yield call(
        "StringToNumber",
        string_tensor=[*x, *halfway, "1e270", "7e-279", "1e999"],
        out_type="float64",
    )
    dtype = pick(rng, ["int32", "int64", "uint32", "uint64"])
    yield call("StringToNumber", string_tensor=list(map(str, integers(rng, dtype))), out_type=dtype)
    for out_type in [dtype, "float32"] * 4:
        x = texts(rng, (), [*(c.encode() for c in "0119.e-+ "), b"99999"], 6)
        yield call("StringToNumber", string_tensor=x, out_type=out_type)
    fields = [b"a", b"", b"NA", b'"b,""c"', b'""', b'"\n"', b"\0 "]
    rows = [b"%d,%s,%s" % (i, pick(rng, fields), pick(rng, fields)) for i in range(40)]
    rows[20] = b"1," + texts(rng, (), [b"a", b",", b",", b'"', b"\n"], 4).item()
    options = {"na_value": "NA", "use_quote_delim": rng.random() < 0.9}
    yield call("DecodeCSV", records=rows, record_defaults=[[0], ["x"], ["y"]], **options)
    yield call("DecodeCSV", records=rows, record_defaults=[["x"]], select_cols=[1], **options)


def matching(rng):
    odd = [b"\xe0\x80\x80", b"\xed\xa0\x80", "\U000e0041".encode(), b"\xf4\x90\x80\x80"]
    x = texts(rng, (40,), PIECES * 3 + odd)
    for _ in range(4):
        own, rewrite = pattern(rng), pick(rng, ["", "-", r"[\0]", r"\1|", r"\2\1"])
        everywhere = rng.random() < 0.8
        yield call("RegexReplace", input=x, pattern=own, rewrite=rewrite, replace_global=everywhere)
        yield call("RegexFullMatch", input=x, pattern=own + pick(rng, ["", ".*"]))


def sparse(rng, name, pool):
    indices = np.argwhere(rng.random((3, 4, 6)) < rng.random())
    parts = indices, rng.choice(pool, len(indices)), [3, 4, 6]
    return dict(zip([f"{name}_{x}" for x in ("indices", "values", "shape")], parts, strict=True))


def sets(rng):
    pool = pick(rng, [texts(rng, (6,)), np.arange(-3, 4), integers(rng, "i8"), integers(rng, "i1")])
    operation = {"set_operation": pick(rng, ["a-b", "b-a", "intersection", "union"])}
    a, b = rng.choice(pool, (3, 4, rng.integers(5))), sparse(rng, "set2", pool)
    yield call("DenseToSparseSetOperation", set1=a, **b, **operation)
    yield "SetSize", sparse(rng, "set", pool)
    sides = sparse(rng, "hypothesis", pool) | sparse(rng, "truth", pool)
    yield call("EditDistance", **sides, normalize=rng.random() < 0.5)


def ranges(rng):
    dtype = pick(rng, ["i4", "i8"])
    starts, limits = integers(rng, dtype) // 3, integers(rng, dtype) // 3
    deltas = (abs(limits - starts) // rng.integers(1, 5, 42, dtype) + 1) * rng.choice([-1, 1], 42)
    yield call("RaggedRange", starts=starts, limits=limits, deltas=deltas.astype(dtype))
    yield call("RaggedRange", starts=2, limits=rng.integers(9, size=30, dtype="i4"), deltas=2)
    rows, chosen = splits(rng, 50), rng.integers(50, size=40)
    given = {"params_nested_splits": [rows], "params_dense_values": texts(rng, (50,))}
    yield call("RaggedGather", **given, indices=chosen % (len(rows) - 1), OUTPUT_RAGGED_RANK=1)
    yield call(
        "Fingerprint", data=floats(rng, "f4").reshape(2, 51).T[: len(rows)], method="farmhash64"
    )


def pictures(rng):
    image = rng.integers(256, size=(*rng.integers(1, 40, 2), pick(rng, [1, 3])), dtype="u1")
    quality, halves = pick(rng, [0, 10, 75, 96, 100]), rng.random() < 0.5
    yield call("EncodeJpeg", image=image, quality=quality, chroma_downsampling=halves)


def outcome(tf, op, arguments):
    for name, x in arguments.items():
        if type(x) is np.ndarray and x.dtype != object:
            arguments = arguments | {name: tf.constant(x)}
    try:
        results = tf.nest.flatten(getattr(tf.raw_ops, op)(**arguments))
    except tf.errors.InvalidArgumentError:
        return "refused"
    return [
        (x.dtype.name, tuple(x.shape), repr(np.array(x.numpy(), object).tolist())) for x in results
    ]


@pytest.mark.parametrize(
    "calls", [joining, cutting, encoding, writing, reading, matching, sets, ranges, pictures]
)
def test_matches_tensorflow(calls, mode, tensorflow):
    for seed in range(15):
        for op, arguments in calls(np.random.default_rng(seed)):
            got, want = (outcome(tf, op, arguments) for tf in (tenfold, tensorflow))
            assert got == want, (seed, op, arguments)


def test_most_patterns_have_a_program():
    rng = np.random.default_rng(0)
    assert sum(program(pattern(rng).encode(), (), False) is not None for _ in range(50)) > 30


def test_backtracking_gives_up_in_time(mode):
    x = ["a" * 5000, "ab" * 5000 + "c", "aac"]
    got = tenfold.strings.regex_replace(x, "(a+|b)+c", "-").numpy()
    assert got.tolist() == [x[0].encode(), b"-", b"-"]


@pytest.mark.parametrize("kind", ["string", "int64"])
def test_a_changing_table_is_a_dictionary(kind, mode):
    rng, known = np.random.default_rng(0), {}
    table = tenfold.lookup.experimental.MutableHashTable(kind, "int64", [-1, -1])
    pool = texts(rng, (80,)) if kind == "string" else integers(rng, "i8")
    for _ in range(60):
        keys = rng.choice(pool, rng.integers(30))
        if rng.random() < 0.3:
            table.remove(keys)
            known = {key: row for key, row in known.items() if key not in keys.tolist()}
        else:
            table.insert(keys, values := rng.integers(99, size=(len(keys), 2)))
            known.update(zip(keys.tolist(), values.tolist(), strict=True))
        for _ in range(2):
            assert table.lookup(pool).numpy().tolist() == [known.get(key, [-1, -1]) for key in pool]
    assert dict(zip(*[x.numpy().tolist() for x in table.export()], strict=True)) == known
