"""The limits of this machine, measured with small programs: no kernel can be faster than they."""

from __future__ import annotations

import contextlib
import ctypes
import platform
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tenfold.base.allocation import aligned_bytes
from tenfold.compiler.cpu.target import Target
from tenfold.compiler.elements import LINE
from tenfold.compiler.llvm import engine
from tenfold.compiler.llvm.builder import Builder, Reg

_STEPS = 2_000_000  # of multiply-adds: about 5 ms
_STREAM_BYTES = 256 << 20  # more than the caches hold
_STREAM_CHAINS = 8
_TRIALS = 25
_DATA, _COUNT = Reg("%data", "ptr"), Reg("%count", "i64")


class Peaks(NamedTuple):
    processor: str
    threads: int
    flops: float  # float32 operations a second, on all threads
    bandwidth: float  # bytes read from main memory a second, on all threads
    tick_rate: float  # of the counter that timed kernels read


def processor_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _chains(target: Target) -> int:
    """Independent sums: enough to hide the latency, and few enough to stay in registers."""
    return target.registers * 3 // 4


def _vectors(b: Builder, place: Reg, count: int, lanes: int) -> list[Reg]:
    return [b.load(b.offset(place, n * lanes, "float"), "float", lanes) for n in range(count)]


def _keep(b: Builder, vectors: list[Reg]) -> None:
    for position, vector in enumerate(vectors):
        b.store(vector, b.offset(_DATA, position * vector.lanes, "float"))


def _multiply_add(b: Builder, chains: int, lanes: int) -> None:
    factor, *initial = _vectors(b, _DATA, 1 + chains, lanes)

    def step(_: Reg, totals: list[Reg]) -> list[Reg]:
        return [b.intrinsic("fmuladd", total, factor, factor) for total in totals]

    _keep(b, b.fold(0, _COUNT, initial, step))


def _stream(b: Builder, lanes: int) -> None:
    def step(offset: Reg, totals: list[Reg]) -> list[Reg]:
        loaded = _vectors(b, b.offset(_DATA, offset, "float"), _STREAM_CHAINS, lanes)
        return [b.binary("fadd", *pair) for pair in zip(totals, loaded, strict=True)]

    initial = _vectors(b, _DATA, _STREAM_CHAINS, lanes)
    _keep(b, b.fold(0, _COUNT, initial, step, _STREAM_CHAINS * lanes))


def _source(target: Target) -> str:
    """Each function returns the processor's tick counter."""
    lanes, lines = target.vector_bytes // 4, []
    builders = {name: Builder() for name in ("multiply_add", "stream", "ticks")}
    _multiply_add(builders["multiply_add"], _chains(target), lanes)
    _stream(builders["stream"], lanes)
    for name, b in builders.items():
        b.line(f"ret {b.call('llvm.readcyclecounter', 'i64')}")
        lines.append(f"define i64 @{name}({_DATA}, {_COUNT}) #0 {{\n{b.body()}\n}}")
    declarations = {line for b in builders.values() for line in b.declarations}
    attributes = f'attributes #0 = {{ nounwind "min-legal-vector-width"="{32 * lanes}" }}'
    return "\n".join([*declarations, *lines, attributes])


def _best_seconds(function: Callable[[int, int], int], blocks: np.ndarray, count: int) -> float:
    """The time to run on all the blocks at once, with a thread for each."""
    addresses, times = [block.ctypes.data for block in blocks], []
    used_before = time.process_time()
    with ThreadPoolExecutor(len(blocks)) as threads:
        for _ in range(_TRIALS):
            began = time.perf_counter()
            list(threads.map(lambda address: function(address, count), addresses))
            times.append(time.perf_counter() - began)
    # If another process keeps a core busy no trial is quick, but the time on the cores still tells.
    return min(*times, (time.process_time() - used_before) / _TRIALS / len(blocks))


@cache
def measure_peaks(target: Target) -> Peaks:
    names = ("multiply_add", "stream", "ticks")
    code = engine.generate(_source(target), target.triple, target.cpu, target.features)
    library = engine.load(code, names, {})
    kind = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)
    multiply_add, stream, ticks = (kind(library[name]) for name in names)
    first_tick, began = ticks(0, 0), time.perf_counter()

    threads, lanes = target.threads, target.vector_bytes // 4
    share = _STREAM_BYTES // threads // 4096 * 4096
    blocks = aligned_bytes(threads * share, LINE).view(np.float32).reshape(threads, -1)
    blocks[...] = 0  # pages that were never written would all be one page, which is in the cache
    operations = threads * _STEPS * _chains(target) * lanes * 2
    flops = operations / _best_seconds(multiply_add, blocks, _STEPS)
    bandwidth = blocks.nbytes / _best_seconds(stream, blocks, blocks.shape[1])

    tick_rate = (ticks(0, 0) - first_tick) / (time.perf_counter() - began)
    return Peaks(processor_name(), threads, flops, bandwidth, tick_rate)
