"""From what --input names to a list of files of one format."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tenfold.cli.batch import FORMATS, BadData, note
from tenfold.cli.batch.rows import File
from tenfold.cli.batch.text import start_of
from tenfold.storage.filesystems import file_system, patterns, uris

MEDIA = "images", "wav"
_ENDINGS = {
    "arrays": r"np[yz]",
    "csv": r"[ct]sv(\.gz)?",
    "jsonl": r"(jsonl|ndjson)(\.gz)?",
    "tfrecord": r"tfrec(ords?)?([-_.]\d+(-of-\d+)?)?(\.(gz|gzip|z|zz|zlib))?",
    "images": r"jpe?g|jpe|jfif|png|gif|bmp|webp|tiff?",
    "wav": r"wave?",
}
# In a folder these are more often notes than data.
_IF_NAMED = {"csv": r"txt(\.gz)?", "jsonl": r"json(\.gz)?"}
_UNITS = {"csv": "line", "jsonl": "line", "tfrecord": "record"}
_HIDDEN = re.compile(r"\..*|__MACOSX|Thumbs\.db|desktop\.ini|~\$.*|_SUCCESS", re.I | re.DOTALL)


class Source(NamedTuple):
    format: str
    files: list[File]
    is_one_file: bool


def format_of(path: str, endings: dict[str, str] = _ENDINGS) -> str | None:
    return next((x for x, end in endings.items() if re.search(rf"\.({end})$", path, re.I)), None)


def _in_order(names: Sequence[str]) -> list[str]:
    """So that 2 comes before 10."""
    return sorted(names, key=lambda x: (re.sub(r"\d+", lambda n: n[0].zfill(20), x), x))


def _walk(path: str, name: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    files = file_system(path)
    if not files.is_dir(path):
        yield path, name
    elif (real := uris.canonical(path)) not in above:  # a link may lead back up
        for child in _in_order(files.children(path)):
            if not _HIDDEN.fullmatch(child):
                inner = f"{name.rstrip('/')}/{child}" if name else child
                yield from _walk(uris.join(path, child), inner, (*above, real))


def _matches(pattern: str) -> list[str]:
    """As in a shell, a wildcard does not match what is hidden."""
    if "**" in pattern:
        raise BadData(f"{pattern}: there is no **, but a folder is read with all those inside it")
    found = [] if patterns.is_literal(pattern) else file_system(pattern).glob(pattern)
    parts = pattern.split("/")
    shown = [
        path
        for path in found
        if not any(
            _HIDDEN.fullmatch(name) and name != part and not part.startswith(".")
            for name, part in zip(path.split("/"), parts, strict=False)
        )
    ]
    if not shown:
        raise BadData(f"cannot read {pattern}: no file or folder matches it")
    return _in_order(shown)


def _named_format(path: str) -> str:
    if found := format_of(path) or format_of(path, _IF_NAMED):
        return found
    if start_of(path, 2) == b"PK" and not re.search(r"\.(xlsx|ods|zip)$", path, re.I):
        return "arrays"
    raise BadData(f"{path} is in no known format. If it is one of {FORMATS}, pass --format")


def _chosen(formats: set[str], where: str) -> str:
    """Tables beside images or sounds only describe them."""
    likely = sorted(formats.intersection(MEDIA) or formats)
    if len(likely) != 1:
        found = f"files of several formats, {likely}" if likely else "no file of a known format"
        raise BadData(f"{where} has {found}. Choose one of {FORMATS} with --format")
    return likely[0]


def find_files(paths: Sequence[str], format: str | None) -> Source:
    named: list[str] = []
    found: list[tuple[str, str]] = []
    for given in paths:
        files = file_system(given)
        if files.is_file(given):
            named.append(given)
        for path in [given] if files.exists(given) else _matches(given):
            found += _walk(path, "" if [path] == paths and not named else path)
    where, is_one_file = " ".join(paths), len(paths) == len(named) == 1
    formats = [format_of(path) for path, _ in found]
    if format is None and is_one_file:
        format = _named_format(paths[0])
    elif format is None:
        format = _chosen({each for each in formats if each}, where)
    # Where no name says so, the format is that of the files whose names say nothing.
    wanted = format if format in formats or is_one_file else None
    files_kept, strays = [], []
    for (path, name), each in zip(found, formats, strict=True):
        if is_one_file or each == wanted:
            files_kept.append(File(path, name, _UNITS.get(format, "row")))
        else:
            strays.append(name)
    if not files_kept:
        raise BadData(f"{where} has no {format} files")
    if strays:
        listed = ", ".join(map(repr, strays[:5])) + ", ..." * (len(strays) > 5)
        note(f"left out {len(strays)} not named as {format}: {listed}")
    return Source(format, files_kept, is_one_file)
