"""Takes the input's rows through the model to the output."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.cli import arrays, endpoints
from tenfold.cli.arrays import Arrays
from tenfold.cli.batch import BadData, readers, writers
from tenfold.cli.batch.calls import Caller, NoRows, Signature, as_arrays
from tenfold.cli.batch.labels import Top
from tenfold.cli.batch.rows import File, Input, Rows, batches
from tenfold.cli.batch.sources import MEDIA, Source, find_files, format_of
from tenfold.cli.models import open_model
from tenfold.cli.output import scratch_for
from tenfold.storage.filesystems import file_system, uris

_ONE_CALL = 4 << 20  # bytes of arrays that are not worth cutting
_WRITERS = {"npz": writers.Npz, "csv": writers.Csv}
_WRITERS |= dict.fromkeys(["jsonl", "ndjson"], writers.JsonLines)
_OPTIONS = {
    "csv": "columns decimal",
    "images": "pixels resize size background ignore_exif",
    "wav": "sample_rate mono pad_or_trim",
}
_AS_ARRAYS = writers.Npz, writers.Printed


@contextmanager
def _progress(total: int | None) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), "rows"
    clock = progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn()
    with progress.Progress(*columns, clock, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total)
        yield lambda count: bar.advance(task, count)


def _require_options_apply(source: Source, options: Namespace) -> None:
    for format, names in _OPTIONS.items():
        for name in names.split():
            if format != source.format and getattr(options, name):
                raise BadData(f"--{name.replace('_', '-')} is for {format}, not {source.format}")


def _require_feeds_apply(feeds: Sequence[str] | None, inputs: Sequence[str]) -> None:
    if feeds and {x.removesuffix(":0") for x in feeds} != {x.removesuffix(":0") for x in inputs}:
        raise ValueError(
            f"--feed names {feeds}, but the inputs are {inputs}. It cannot change those of a "
            "signature, nor the names in an .npz file"
        )


def _writer_class(source: Source, options: Namespace) -> Any:
    path, is_arrays = options.output, source.format == "arrays" and source.is_one_file
    if path is None:
        return writers.Printed if is_arrays and not (options.top or options.labels) else writers.Csv
    ending = path.rpartition(".")[2].lower()
    if ending not in _WRITERS and (not is_arrays or format_of(path) or ending == "json"):
        raise ValueError(f"the output {path} must end in .npz, .csv or .jsonl")
    if file_system(path).is_dir(path):
        raise OSError(f"cannot write {path}: it is a folder")
    read = [file.path for file in source.files if not is_arrays] + [options.labels or ""]
    if file_system(path).exists(path) and uris.canonical(path) in map(uris.canonical, read):
        raise ValueError(f"the output {path} is among the inputs: write it elsewhere")
    return _WRITERS.get(ending, writers.Npz)


class _Job:
    def __init__(self, options: Namespace) -> None:
        self._options, model = options, open_model(options.model, options.tags)
        given, nothing = options.input, Source("arrays", [], is_one_file=True)
        self._source = find_files(given, options.format) if given else nothing
        _require_options_apply(self._source, options)
        self._writer_class = _writer_class(self._source, options)
        self._top = None
        if options.top or options.labels:
            self._top = Top(options.top or 1, options.labels, options.encoding)
        feeds, files = options.feed, self._source.files
        if self._source.format == "arrays" and not (files and arrays.is_npy(files[0].path)):
            feeds = []
            for file in files[:1]:
                with arrays.opened(file.path) as stored:
                    feeds = list(stored)
        elif feeds is None and (options.fetch or not model.meta_graph.signatures):
            feeds = endpoints.likely_inputs(model.meta_graph.proto.graph_def)
        function = model.load(options.signature, options.fetch, feeds or ())
        self._signature = Signature(function, options.only)
        _require_feeds_apply(options.feed, list(self._signature.specs))

    @contextmanager
    def _writer(self) -> Iterator[writers.Writer]:
        with scratch_for(self._options.output) as scratch:
            yield (writer := self._writer_class(self._options.output, scratch))
            writer.finish()

    def run(self) -> None:
        source, options = self._source, self._options
        if source.format == "arrays" and source.is_one_file:
            if not source.files or options.whole or not self._cut_arrays(source.files[0]):
                self._call_once()
        elif options.whole:
            raise ValueError("--whole is for one .npy or .npz file")
        elif source.format in MEDIA:
            target, blocks = readers.media(source, self._signature.inputs(), options)
            self._stream([target], blocks, total=len(source.files))
        else:
            self._stream_tables()

    def _call_once(self) -> None:
        files, names = self._source.files, list(self._signature.specs)
        inputs = readers.by_input(files[0], arrays.read(files[0].path), names) if files else {}
        outputs = as_arrays(self._signature(inputs))
        with self._writer() as writer:
            if self._top or isinstance(writer, writers.Csv | writers.JsonLines):
                lengths = {array.shape[:1] for array in outputs.values()}
                given = {array.shape[:1] for array in inputs.values()} - {(), (0,)}
                if len(lengths) > 1 or not lengths <= given:
                    outputs = {name: array[None] for name, array in outputs.items()}
                count = max(map(len, outputs.values()), default=1)
                rows = Rows.of(None, range(count), {})
                rows.numbers += np.arange(count) + 1
                outputs = self._columns(rows, outputs)
            writer.add(outputs)

    def _cut_arrays(self, file: File) -> bool:
        """Whether they were run in batches: if that was asked for, or changes no result."""
        with arrays.opened(file.path) as stored:
            lengths = {each.shape[:1] for each in stored.values()}
            size = sum(each.nbytes for each in stored.values())
        names = list(self._signature.specs)
        has_inputs = readers.by_input(file, stored, names).keys() == set(names)
        count = next(iter(lengths))[0] if len(lengths) == 1 and () not in lengths else 0
        if self._options.batch_size:
            self._stream_tables(count)
            return True
        with suppress(NoRows, errors.InvalidArgumentError):
            if count and has_inputs:
                fixed = Caller(self._signature, self._signature.inputs(), None).fixed
                is_needed = size > _ONE_CALL if fixed is None else count != fixed
                if is_needed and self._signature.is_repeatable:
                    self._stream_tables(count, is_checked=True)
                    return True
        return False

    def _stream_tables(self, total: int | None = None, is_checked: bool = False) -> None:
        blocks = readers.tables(self._source, self._signature, self._options)
        self._stream(self._signature.inputs(), blocks, total, is_checked)

    def _stream(
        self,
        inputs: Sequence[Input],
        blocks: Any,
        total: int | None = None,
        is_checked: bool = False,
    ) -> None:
        call, count = Caller(self._signature, inputs, self._options.batch_size), 0
        with self._writer() as writer, _progress(total) as advance, closing(blocks):
            for count, rows in enumerate(batches(blocks, call.size_for), 1):
                # Later batches are checked too, since the first may be all silence or zeros.
                is_due = is_checked and count.bit_count() == 1
                for part, results in call.checked(rows, count == 1) if is_due else call(rows):
                    try:
                        writer.add(self._columns(part, results))
                    except writers.Uneven as problem:
                        fault = part.files[0].fault(part.lines[0], problem)
                        raise (NoRows(fault) if is_checked else fault) from None
                advance(len(rows))
            if not count:
                raise BadData(f"{' '.join(self._options.input)} has no rows")

    def _columns(self, rows: Rows, results: Arrays) -> Arrays:
        """What is written: where each row is from, then its results."""
        source, results = self._source, self._top(results) if self._top else results
        origin = {}
        if source.format in MEDIA or not source.is_one_file:
            origin["file"] = np.array([os.fsencode(file.name) for file in rows.files], object)
        is_bare = source.format == "arrays" and source.is_one_file
        if source.format not in MEDIA and not (is_bare and self._writer_class in _AS_ARRAYS):
            origin["row"] = rows.numbers
        return {f"input_{x}" if x in results else x: y for x, y in origin.items()} | results


def run(options: Namespace) -> None:
    _Job(options).run()
