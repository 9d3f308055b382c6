"""The `tenfold` command."""

import argparse
import sys
from collections.abc import Sequence

import tenfold
from tenfold.base import errors
from tenfold.cli import run, serve
from tenfold.cli.batch import BadData
from tenfold.cli.option_types import names

# What a bad model or input can raise, as it would in TensorFlow.
_FAILURES = (
    errors.OpError,
    OSError,
    ValueError,
    TypeError,
    LookupError,
    RuntimeError,
    MemoryError,
    ImportError,
)
_MODEL = "a SavedModel's folder, a .keras or .h5 file, a frozen graph, or a checkpoint's .meta file"


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument(
        "--tags", type=names, metavar="TAG,...", help="which of a SavedModel's graphs to use"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--signature", metavar="KEY", help="the signature to use")
    choice.add_argument(
        "--fetch",
        type=names,
        action="extend",
        metavar="TENSOR,...",
        help="the tensors to compute; the inputs are then named after tensors too",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tenfold", description="Runs TensorFlow models.")
    parser.add_argument("--version", action="version", version=f"tenfold {tenfold.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    running = commands.add_parser("run", help="run a model on arrays, tables, images or sounds")
    _add_model_arguments(running)
    run.add_arguments(running)

    serve.add_arguments(commands.add_parser("serve", help="serve models over REST and gRPC"))

    inspect = commands.add_parser("inspect", help="show signatures, parameters and ops")
    _add_model_arguments(inspect)
    inspect.set_defaults(command=_inspect)

    profile = commands.add_parser("profile", help="show where a compiled call's time goes")
    _add_model_arguments(profile)
    profile.add_argument("--input", metavar="IN.npz", help="arrays; else seeded ones are made")
    profile.add_argument("--trace", metavar="FILE", help="write one call as JSON for Perfetto")
    profile.add_argument("--all", action="store_true", help="list every row, however small")
    profile.set_defaults(command=_profile)

    capi = commands.add_parser("capi", help="the C library").add_subparsers(required=True)
    build = capi.add_parser("build", help="build libtensorflow, with headers, for this Python")
    build.add_argument("prefix", metavar="PREFIX", help="the folder that gets lib and include")
    build.set_defaults(command=_build_capi)

    # `main` passes its arguments on unparsed, so this only puts it in the help.
    commands.add_parser("python", help="run Python, with `import tensorflow` answered by Tenfold")
    return parser


def _inspect(options: argparse.Namespace) -> None:
    from tenfold.cli.inspection import report
    from tenfold.cli.models import open_model

    print(report(open_model(options.model, options.tags), options.signature, options.fetch))


def _profile(options: argparse.Namespace) -> None:
    from tenfold.cli import profile

    profile.run(options)


def _build_capi(options: argparse.Namespace) -> None:
    from tenfold.capi.build import build

    build(options.prefix)


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    inputs = vars(options).get("input")
    if inputs and isinstance(inputs, list) and not any(word.startswith("-") for word in rest):
        inputs += rest  # a shell has expanded the pattern after --input
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if arguments[:1] == ["python"]:
        from tenfold.alias import run_python

        run_python(arguments[1:])
    options = _parse(arguments)
    try:
        options.command(options)
    except BrokenPipeError:
        sys.stdout = None  # or Python would fail again, flushing it at exit
        return 1
    except KeyboardInterrupt:
        return 130
    except _FAILURES as problem:
        print(f"tenfold: error: {_message(problem, options)}", file=sys.stderr)
        return 1
    return 0


def _message(problem: Exception, options: argparse.Namespace) -> str:
    """What went wrong. Unless it names a file already, it is about the model."""
    text = str(problem.args[0] if isinstance(problem, KeyError) else problem)
    if isinstance(problem, ModuleNotFoundError) and problem.name == "orjson":
        return "From Python 3.15, CSV and JSON Lines need `pip install orjson`"
    given = [vars(options).get(name) for name in ("model", "input", "output", "trace", "labels")]
    paths = [path for each in given for path in (each if isinstance(each, list) else [each])]
    is_plain = paths[0] is None or any(path and path in text for path in paths)
    return text if is_plain or isinstance(problem, BadData) else f"{options.model}: {text}"
