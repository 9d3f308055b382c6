"""Chooses the reader for the input's format, and runs it ahead of the model."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from itertools import repeat, takewhile
from typing import Any

import numpy as np

from tenfold.cli import arrays
from tenfold.cli.batch.calls import Signature
from tenfold.cli.batch.rows import FAULTS, File, Input, Rows
from tenfold.cli.batch.sources import Source
from tenfold.storage.filesystems import file_system

_DECODERS = min(os.cpu_count() or 1, 8)
_PARSES = re.compile(r"Parse.*Example.*|DecodeProto.*")
_MODULES = {
    "csv": "tables",
    "jsonl": "json_lines",
    "tfrecord": "examples",
    "images": "images",
    "wav": "sounds",
}


def _module(source: Source) -> Any:
    """Each is imported only for its format, since some bring libraries with them."""
    return import_module(f"{__package__}.{_MODULES[source.format]}")


def _require_one(names: list[str]) -> None:
    if len(names) != 1:
        raise ValueError(
            f"each of these files is one input, but it takes {names}. "
            "An .npz file can hold several, and --feed chooses among a graph's"
        )


def by_input(file: File, found: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """A file's arrays. That of an .npy file gets the name of the only input."""
    if not arrays.is_npy(file.path):
        return found
    _require_one(names)
    return dict.fromkeys(names, *found.values())


def _read_arrays(file: File, inputs: Sequence[Input], options: Namespace) -> Iterator[Rows]:
    with arrays.opened(file.path) as found:
        names, done = [each.name for each in inputs], 0
        stored = by_input(file, found, names)
        shapes = {name: each.shape for name, each in stored.items()}
        if stored.keys() != set(names):
            raise ValueError(f"it has {shapes}, but not just {', '.join(map(str, inputs))}")
        if len({shape[:1] for shape in shapes.values()}) > 1 or () in shapes.values():
            raise ValueError(f"its arrays, {shapes}, have no number of rows in common")
        (count, *_), size = shapes[names[0]], sum(x.nbytes for x in stored.values())
        step = max(count * (1 << 20) // max(size, 1), 1)
        for parts in zip(*(each.blocks(step) for each in stored.values()), strict=True):
            lines = range(done + 1, (done := done + len(parts[0])) + 1)
            yield Rows.of(file, lines, dict(zip(stored, parts, strict=True)))


def _reader(source: Source, signature: Signature) -> Callable[..., Iterator[Rows]]:
    if source.format == "arrays":
        return _read_arrays
    if source.format == "tfrecord":
        is_parsed = any(_PARSES.fullmatch(each.type) for each in signature.operations)
        if is_parsed and [each.is_text for each in signature.inputs()] == [True]:
            return _module(source).read_serialized
    return _module(source).read


def tables(source: Source, signature: Signature, options: Namespace) -> Iterator[Rows]:
    """The rows of files that have many each."""
    read, inputs = _reader(source, signature), signature.inputs()

    def blocks() -> Iterator[Rows]:
        for file in source.files:
            done = 0
            for rows in read(file, inputs, options):
                rows.numbers = np.arange(done, done := done + len(rows)) + 1
                yield rows

    with closing(_ahead(lambda rest: next(rest, None), repeat(blocks()), 1)) as early:
        yield from takewhile(lambda rows: rows is not None, early)


def media(
    source: Source, inputs: Sequence[Input], options: Namespace
) -> tuple[Input, Iterator[Rows]]:
    """The input as these files fill it, and a row for each file."""
    _require_one([each.name for each in inputs])
    (target,), module = inputs, _module(source)
    if target.is_text:
        check = module.encoded(target, options)
        if target.declared is None and not options.batch_size:
            target = target._replace(has_batch_axis=False)  # as decoding ops take it

        def decode(data: bytes) -> np.ndarray:
            check(data)
            return target.shaped(np.array([data], object))[0, ...]
    else:
        target, decode = module.decoder(target, options)

    def read(file: File) -> Rows:
        data = file_system(file.path).read(file.path)
        try:
            return Rows.of(file, [0], {target.name: decode(data)[None]})
        except FAULTS as problem:
            raise file.fault(0, problem) from None

    return target, _ahead(read, source.files, _DECODERS)


def _ahead(
    work: Callable[[Any], Any], items: Iterable[Any], threads: int
) -> Generator[Any, None, None]:
    """`map`, with a few results made before they are asked for."""
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Any]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
