"""Finds a table's header and separator, and the columns of each input."""

import csv
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from tenfold.cli.batch.rows import File, Input, find, folded
from tenfold.cli.option_types import names

SEARCHED = 50  # lines
_SEPARATORS = ",;\t|"
_UNDIVIDED = "\x1f"  # separates the fields of a table with one column, whose commas are data


class Header(NamedTuple):
    line: int
    separator: str
    titles: list[str]
    places: list[list[int]]  # of each input's columns


def chosen_columns(texts: Sequence[str], inputs: Sequence[Input]) -> dict[str, list[str]]:
    """What --columns says. The name of a model's only input may be left out."""
    chosen, known = {}, [each.name for each in inputs]
    for text in texts:
        name, _, columns = text.partition("=") if "=" in text else (known[0], "", text)
        place = find(name, known)
        if place is None or not names(columns) or ("=" not in text and len(known) > 1):
            raise ValueError(f"--columns takes INPUT=COLUMN,... with an input of {known}")
        chosen[known[place]] = names(columns)
    return chosen


def _numbered(target: Input, titles: Sequence[str], taken: set[str]) -> list[int]:
    pattern = re.compile(rf"{re.escape(folded(target.name))}[ .\[-]*(\d{{1,9}})\]?")
    matches = [None if name in taken else pattern.fullmatch(name) for name in map(folded, titles)]
    found = sorted((int(match[1]), place) for place, match in enumerate(matches) if match)
    if not found:
        raise LookupError(f"no column for {target}")
    first, last = found[0][0], found[-1][0]
    if first > 1 or [index for index, _ in found] != list(range(first, first + len(found))):
        raise ValueError(
            f"the columns of {target} must be numbered from 0 or 1, once each and with no gap, "
            f"but {len(found)} are numbered from {first} to {last}"
        )
    size = 0 if target.shape is None else math.prod(each or 0 for each in target.shape)
    if size not in (0, len(found)):
        raise ValueError(f"{target} takes {size} values in a row, but has {len(found)} columns")
    return [place for _, place in found]


def _places(
    titles: Sequence[str], inputs: Sequence[Input], chosen: dict[str, list[str]]
) -> list[list[int]]:
    places, taken = [], {folded(each.name) for each in inputs}
    for target in inputs:
        wanted = chosen.get(target.name, [target.name])
        found = [find(name, titles) for name in wanted]
        if None not in found:
            places.append([place for place in found if place is not None])
        elif target.name in chosen:
            raise LookupError(f"no column {wanted[found.index(None)]!r}")
        else:
            places.append(_numbered(target, titles, taken))
    if len({tuple(x) for x in places}) < len(places) and not chosen:
        raise ValueError(f"each of {[x.name for x in inputs]} needs a column spelled just so")
    return places


def _titles(line: str) -> tuple[str, list[str]]:
    """With the separator that divides it most."""
    splits = {
        separator: next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        for separator in _UNDIVIDED + _SEPARATORS
    }
    return max(splits.items(), key=lambda split: len(split[1]))


def find_header(
    file: File, lines: Sequence[str], inputs: Sequence[Input], chosen: dict[str, list[str]]
) -> Header:
    """The first line that names every input. What is above it is a title."""
    nearest: tuple[int, int, list[str], object] = (-1, 0, [], "")
    for line, text in enumerate(lines[:SEARCHED], 1):
        separator, titles = _titles(text)
        try:
            header = Header(line, separator, titles, _places(titles, inputs, chosen))
        except ValueError as problem:
            raise file.fault(line, problem) from None
        except LookupError as problem:
            count = sum(bool(title.strip()) for title in titles)
            nearest = max(nearest, (count, line, titles, problem), key=lambda each: each[0])
        else:
            return header
    _, line, titles, lack = nearest
    raise file.fault(
        line,
        f"there is {lack} among {titles!s:.300}. A header names each input, or numbers its "
        "values as in x_0,x_1. --columns INPUT=COLUMN,... chooses other columns",
    )
