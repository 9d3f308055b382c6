"""The options of `tenfold run`."""

import argparse
import codecs

from tenfold.cli.batch import FORMATS, PIXEL_CHOICES, PIXELS
from tenfold.cli.option_types import names, positive


def size(text: str) -> tuple[int, int]:
    height, width = map(positive, text.lower().split("x"))
    return height, width


def encoding(text: str) -> str:
    try:
        "".encode(text)
        return codecs.lookup(text).name
    except LookupError:
        raise ValueError(text) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--input", action="append", default=[], metavar="PATH", help="files, folders or patterns")
    add("--output", metavar="FILE", help=".npz, .csv or .jsonl; else the results are printed")
    add("--format", choices=FORMATS, help="of the input, where its names do not tell")
    add("--feed", type=names, metavar="TENSOR,...", help="the inputs of a graph with no signature")
    add("--only", type=names, metavar="OUTPUT,...", help="the outputs to keep")
    add("--top", type=positive, metavar="K", help="give each row's K best classes")
    add("--labels", metavar="FILE", help="the names of the classes, one a line")
    cutting = parser.add_mutually_exclusive_group().add_argument
    cutting("--batch-size", type=positive, metavar="N", help="rows in a call")
    cutting("--whole", action="store_true", help="pass an .npy or .npz file in one call")

    add = parser.add_argument_group("text").add_argument
    add(
        "--columns",
        action="append",
        default=[],
        metavar="INPUT=COLUMN,...",
        help="the CSV columns that make up an input",
    )
    add("--decimal", choices=("point", "comma"), help="the decimal mark of a CSV file")
    add("--encoding", type=encoding, default="utf-8", help="of text with no byte order mark")

    add = parser.add_argument_group("images").add_argument
    add("--pixels", choices=PIXELS, help=f"the scale that the model expects: {PIXEL_CHOICES}")
    add("--resize", choices=("stretch", "crop", "pad"), help="how to fit an image of another size")
    add("--size", type=size, metavar="HEIGHTxWIDTH", help="where the signature leaves it open")
    add("--background", choices=("white", "black", "ignore"), help="behind transparent pixels")
    add("--ignore-exif", action="store_true", help="take photos as stored, not turned upright")

    add = parser.add_argument_group("sound").add_argument
    add("--sample-rate", type=positive, metavar="HZ", help="the rate that the model expects")
    add("--mono", action="store_true", help="average the channels")
    add("--pad-or-trim", action="store_true", help="fit the length that the signature fixes")
    parser.set_defaults(command=_run)


def _run(options: argparse.Namespace) -> None:
    from tenfold.cli.batch.job import run

    run(options)
