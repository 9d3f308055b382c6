"""Datasets that take their elements from several others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.core.registry import host_op
from tenfold.ops._pipeline.blocks import Block
from tenfold.ops._pipeline.streams import (
    ELEMENTS,
    INFINITE,
    NAMED,
    UNKNOWN,
    Dataset,
    Run,
    Stream,
    checked,
    refusal,
    transformation,
)

Array = np.ndarray


class Zip(Stream):
    kept = "inputs"

    def __init__(self, run: Run, sources: list[Dataset]) -> None:
        self.inputs = [source.open(run.branch(n)) for n, source in enumerate(sources)]
        self._pure = all(source.pure for source in sources)

    def produce(self, most: int) -> None:
        most, blocks, failures = most if self._pure else 1, [], []
        for stream in self.inputs if self._pure else ():
            if not (most := min(most, stream.waiting(most))):
                break
        # Every input moves on past an error, so that they stay in step.
        for stream in self.inputs:
            try:
                if (block := self.pull(stream, most or 1)) is None:
                    return
                blocks.append(block)
            except errors.OpError as error:
                failures.append(error)
        if failures:
            raise failures[0]
        origins = next((x.origins for x in blocks if x.origins is not None), None)
        self.give(Block(blocks[0].count, [c for x in blocks for c in x.columns], origins))


@host_op("ZipDataset", "input_datasets: N*variant -> handle: variant", **NAMED)
def zip_(variants: list[Any]) -> Dataset:
    sources = list(map(checked, variants))
    size = min((x.size for x in sources if x.size != INFINITE), default=INFINITE)
    return Dataset(lambda run: Zip(run, sources), size, all(x.pure for x in sources))


@dataclass(eq=False)
class Concatenation(Stream):
    kept = "number input"
    run: Run
    parts: tuple[Dataset, ...]
    number: int = -1
    input: Stream | None = None

    def restored(self, name: str) -> None:
        if name == "number" and 0 <= self.number < len(self.parts):
            self.input = self.parts[self.number].open(self.run.branch(self.number))

    def produce(self, most: int) -> None:
        if self.input is not None and (block := self.input.read(most)) is not None:
            return self.give(block)
        self.number, self.input = self.number + 1, None
        self.restored("number")
        self.ended = self.input is None


@transformation("ConcatenateDataset", "another_dataset: variant")
def concatenate(source: Dataset, variant: Any) -> Dataset:
    other = checked(variant)
    sizes, parts = (
        (source.size, other.size),
        (source.parts or (source,)) + (other.parts or (other,)),
    )
    size = INFINITE if INFINITE in sizes else UNKNOWN if UNKNOWN in sizes else sum(sizes)
    pure = source.pure and other.pure
    return Dataset(lambda run: Concatenation(run, parts), size, pure, parts=parts)


class Directed(Stream):
    """Each element of the first input says from which of the others the next element comes."""

    kept = "exhausted inputs"

    def __init__(self, run: Run, sources: list[Dataset], stops: bool) -> None:
        self.inputs = [source.ahead(run.branch(n)) for n, source in enumerate(sources)]
        self.exhausted: list[int] = []
        self._stops = stops

    def produce(self, most: int) -> None:
        if (selection := self.pull(self.inputs[0], 1)) is None:
            return
        choice, count = int(selection.columns[0][0]), len(self.inputs) - 1
        if not 0 <= choice < count:
            raise refusal(f"choose_from_datasets: the choice {choice} is not in [0, {count})")
        if (block := self.inputs[choice + 1].read(1)) is None and choice not in self.exhausted:
            self.exhausted.append(choice)
            self.ended = self._stops or len(self.exhausted) == count
        self.give(block)


@host_op(
    "DirectedInterleaveDataset",
    "selector_input_dataset: variant, data_input_datasets: N*variant -> handle: variant",
    stop_on_empty_dataset=False,
    **ELEMENTS,
)
def directed(selector: Any, variants: list[Any], *, stop_on_empty_dataset: bool) -> Dataset:
    sources = list(map(checked, [selector, *variants]))
    sizes = {source.size for source in sources[1:]}
    is_endless = sizes == {INFINITE} if stop_on_empty_dataset else INFINITE in sizes
    size = INFINITE if is_endless and sources[0].size == INFINITE else UNKNOWN
    pure = all(source.pure for source in sources)
    return Dataset(lambda run: Directed(run, sources, stop_on_empty_dataset), size, pure)
