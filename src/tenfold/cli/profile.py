"""`tenfold profile`: its inputs, its table and its trace."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from tenfold.cli import arrays, endpoints
from tenfold.cli.models import open_model
from tenfold.cli.output import replace_file
from tenfold.compiler.cpu.peaks import Peaks
from tenfold.frontend.specs import TensorSpec, describe
from tenfold.runtime.profiling import Profile, Row, Span, measure

SHOWN = 40

_HEADING = ("ms", "time", "runs", "GFLOP/s", "peak", "GB/s", "peak", "what", "node")
_NUMERIC_COLUMNS = 7
_CATEGORIES = {"kernel": "compiled kernels", "host": "host ops", "runtime": "the runtime"}
_LEGEND = (
    "A kernel is named after the main node of those fused in it. GFLOP/s counts the products that\n"
    "it really computes. GB/s counts its operands and result, so in a cache it can pass the peak.\n"
    "Python and NumPy is the rest of a run of nodes that starts at the one named."
)


def _what(row: Row) -> str:
    category, kind, _, shape = row.work
    return f"host op {kind}" if category == "host" else f"{kind} {'x'.join(map(str, shape))}"


def _rate(amount: float, seconds: float, peak: float) -> tuple[str, str]:
    if not amount or not seconds:
        return "", ""
    return f"{amount / seconds / 1e9:.1f}", f"{amount / seconds / peak:.0%}"


def _cells(row: Row, total: float, peaks: Peaks, scope: str) -> tuple[str, ...]:
    return (
        f"{1e3 * row.seconds:.4f}",
        f"{row.seconds / total:.1%}",
        f"{row.runs:.0f}",
        *_rate(row.flops, row.seconds, peaks.flops),
        *_rate(row.nbytes, row.seconds, peaks.bandwidth),
        _what(row),
        row.work.node.removeprefix(scope),
    )


def _aligned(table: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        padded = [
            cell.rjust(width) if column < _NUMERIC_COLUMNS else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
        ]
        yield "  ".join(padded).rstrip()


def _summary(profile: Profile, total: float) -> Iterator[str]:
    shares = {
        name: sum(row.seconds for row in profile.rows if row.work.category == category) / total
        for category, name in _CATEGORIES.items()
    }
    parts = ", ".join(f"{share:.1%} in {name}" for name, share in shares.items())
    yield f"A call takes {1e3 * total:.4g} ms with timers on (medians of {profile.calls} calls):"
    yield f"  {parts}"
    if flops := sum(row.flops for row in profile.rows):
        rate, share = _rate(flops, total, profile.peaks.flops)
        yield f"  {flops / 1e9:.3g} GFLOP of products at {rate} GFLOP/s, {share} of the peak"


def _common_scope(nodes: Sequence[str]) -> str:
    levels = zip(*(node.split("/")[:-1] for node in nodes), strict=False)
    return "".join(f"{names[0]}/" for names in takewhile(lambda x: len(set(x)) == 1, levels))


def report(profile: Profile, inputs: arrays.Arrays, everything: bool) -> str:
    peaks, total = profile.peaks, sum(row.seconds for row in profile.rows)
    shown = profile.rows if everything else profile.rows[:SHOWN]
    scope = _common_scope([row.work.node for row in shown if row.work.node])
    lines = [
        f"Processor: {peaks.processor}, {peaks.threads} thread{'s' * (peaks.threads > 1)}",
        f"Measured peaks: {peaks.flops / 1e9:.0f} GFLOP/s in float32, "
        f"{peaks.bandwidth / 1e9:.0f} GB/s from memory",
        *(f"Input {arrays.summary(name, array)}" for name, array in inputs.items()),
        *_summary(profile, total),
        *([f"Nodes are under {scope}"] if scope else []),
        "",
        *_aligned([_HEADING, *(_cells(row, total, peaks, scope) for row in shown)]),
    ]
    if hidden := profile.rows[len(shown) :]:
        share = sum(row.seconds for row in hidden) / total
        lines.append(
            f"and {len(hidden)} more rows, with {share:.1%} of the time (--all lists them)"
        )
    return "\n".join([*lines, "", _LEGEND])


def _trace_event(span: Span) -> dict[str, Any]:
    category, kind, node, shape = span.work
    details = {"shape": shape, "runs": span.runs, "flops": span.flops, "bytes": span.nbytes}
    return {
        "name": f"{kind} {node}".strip() if category == "runtime" else node or kind,
        "cat": category,
        "ph": "X",
        "ts": 1e6 * span.start,
        "dur": 1e6 * span.seconds,
        "pid": 1,
        "tid": 1,
        "args": {"kind": kind} | (details if category == "kernel" else {}),
    }


def write_trace(path: str, profile: Profile) -> None:
    """The median call, in Chrome's trace event format."""
    outer_first = sorted(profile.timeline, key=lambda span: (span.start, -span.seconds))
    trace = {"traceEvents": list(map(_trace_event, outer_first)), "displayTimeUnit": "ms"}
    replace_file(path, lambda stream: stream.write(json.dumps(trace).encode()))


def _seeded(specs: Mapping[str, Any]) -> arrays.Arrays:
    """Inputs for a signature: floats from 0 to 1, or else 0s and 1s, in a batch of one."""
    rng, inputs = np.random.default_rng(0), {}
    for name, spec in specs.items():
        plain = type(spec) is TensorSpec and (spec.dtype.is_numeric or spec.dtype.is_bool)
        if not plain or spec.shape.rank is None or None in spec.shape.as_list()[1:]:
            raise ValueError(f"cannot make up '{name}', {describe(spec)}: pass --input")
        values = rng.random([1 if size is None else size for size in spec.shape.as_list()])
        exact = spec.dtype.is_integer or spec.dtype.is_bool
        inputs[name] = np.asarray(values.round() if exact else values, spec.dtype.numpy)
    return inputs


def run(options: Namespace) -> None:
    model = open_model(options.model, options.tags)
    given = arrays.read(options.input) if options.input else None
    feeds = endpoints.likely_inputs(model.meta_graph.proto.graph_def) if given is None else given
    function = model.load(options.signature, options.fetch, list(feeds))
    inputs = _seeded(function.structured_input_signature[1]) if given is None else given
    result = measure(lambda: function(**inputs))
    print(report(result, inputs, options.all))
    if options.trace:
        write_trace(options.trace, result)
