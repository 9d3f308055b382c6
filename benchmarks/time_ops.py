"""Times ops one by one in one runtime, eagerly and in a `tf.function`, and prints one line of JSON.

Usage: time_ops.py RUNTIME small|large|programs|growth [FAMILY...]. The small rows are the tests' op
table, one for each op and kind of dtype. `programs` are traced, saved and loaded, at two sizes.
`growth` gives the time of a large row or of a program, over its time at a tenth the size.
"""

import importlib
import json
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from large_ops import ROWS, Inputs
from program_rows import FAMILIES

ROOT = Path(__file__).parents[1]
LARGE = 1 << 20
LAYERS = 10, 100
SLOW_MS = 0.05
DTYPES = ("float32", "float64", "int32")
tf = importlib.import_module(sys.argv[1])


def median_ms(call, seconds):
    """After a warm-up that is long enough for whatever is worth compiling."""
    times = []
    for length in seconds * (4 if sys.argv[1] == "tenfold" else 0.5), seconds:
        times, end = [], time.perf_counter() + length
        while (began := time.perf_counter()) < end or len(times) < 3:
            call()
            times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


def checksum(results):
    """Of the sizes, and of the numbers' magnitudes."""
    arrays = [np.asarray(x) for x in tf.nest.flatten(results)]
    numbers = [np.abs(x.astype(float)) for x in arrays if x.dtype.kind in "biuf"]
    return float(sum(x.size for x in arrays) + sum(x.sum() for x in numbers))


def both_ways(function, arguments):
    yield "eager", partial(function, *arguments)
    yield "function", partial(tf.function(function, autograph=False), *arguments)


def table_cases(families):
    sys.path[:0] = str(ROOT), str(ROOT / "src")  # the table imports Tenfold, in a peer too
    seen = set()
    for path in sorted(ROOT.glob("tests/ops/test_*.py")):
        family = path.stem.removeprefix("test_")
        if (families and family not in families) or "\nCASES = " not in path.read_text():
            continue
        for row in importlib.import_module(f"tests.ops.{path.stem}").CASES:
            for case in row.by_dtype() if isinstance(row.op, str) and not row.raises else ():
                if case.dtypes[0] in DTYPES and (key := (case.op, *case.dtypes)) not in seen:
                    seen.add(key)
                    yield f"{family}: {' '.join(key)}", case


def as_function(case):
    """The row as a function of its tensors, with all else worked out beforehand."""
    op, keywords = getattr(tf.raw_ops, case.op), case.keywords(tf, case.arguments(tf))
    names = [name for name, x in keywords.items() if isinstance(x, tf.Tensor)]
    tensors = [keywords.pop(name) for name in names]
    return lambda *given: op(**dict(zip(names, given, strict=True)), **keywords), tensors


def small(families):
    """The tests check these rows' results."""
    for name, case in table_cases(families):
        for way, call in both_ways(*as_function(case)):
            try:
                call()
            except (TypeError, ValueError, tf.errors.OpError):
                continue  # it has no graph form, or may run only once
            ms = median_ms(call, 0.008)
            if ms > SLOW_MS and sys.argv[1] == "tenfold":  # it may not be hot enough to compile yet
                ms = median_ms(call, 0.1)
            yield f"{name} {way}", {"ms": ms}


def large_calls(families, count):
    for family, rows in ROWS.items():
        for expression, dtypes in rows if not families or family in families else ():
            for dtype in dtypes:
                for way, call in both_ways(*Inputs(tf, count, dtype).of(expression)):
                    yield " ".join(filter(None, [f"{family}: {expression}", dtype, way])), call


def large(families):
    for name, call in large_calls(families, LARGE):
        yield name, {"checksum": checksum(call()), "ms": median_ms(call, 0.05)}


def program_times(families):
    for family, rows in FAMILIES.items():
        for row in rows if not families or family in families else ():
            with tempfile.TemporaryDirectory() as folder:
                times = [median_ms(row(tf, size, f"{folder}/{size}"), 0.1) for size in LAYERS]
            yield f"{family}: {row.__name__.replace('_', ' ')}", times


def programs(families):
    for name, times in program_times(families):
        for size, ms in zip(LAYERS, times, strict=True):
            yield f"{name}, {size} layers", {"ms": ms}


def growth(families):
    for name, (lesser, greater) in program_times(families):
        yield name, {"ms": greater / lesser}
    sizes = [large_calls(families, count) for count in (LARGE // 2, 5 * LARGE)]
    for (name, lesser), (_, greater) in zip(*sizes, strict=True):
        if name.endswith("eager"):
            yield name, {"ms": median_ms(greater, 0.05) / median_ms(lesser, 0.05)}


if __name__ == "__main__":
    sweep = {each.__name__: each for each in (small, large, programs, growth)}[sys.argv[2]]
    print(json.dumps(dict(sweep(sys.argv[3:]))))
