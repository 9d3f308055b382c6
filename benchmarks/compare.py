"""Time Tenfold beside its peers, in turns, and print each ratio and their geometric mean.

`make bench` installs the peers and runs this. A ratio is the best peer's figure over Tenfold's, so
above 1 is ahead. A cell is the best of the rounds. A wrong result counts as no result.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from peers import HERE, PEERS, WORKLOADS, python_of
from tables import Table, chart, markdown

from tenfold.compiler.cpu.peaks import processor_name
from tenfold.compiler.cpu.target import host_target

TOLERANCE = 2e-4  # of the largest expected output
LOSS_TOLERANCE = 0.02  # of the first epoch's loss: training magnifies rounding
ENVIRONMENTS = {"tensorflow": "tensorflow", "tensorflow-xla": "tensorflow", "pytorch": "pytorch"}
KERAS_MODELS = ["mlp", "cnn", "text"]
Sample = tuple[str, str, dict[str, float]]  # row, runtime, and "ms" and "peak_mb" if it has them


def run(runtime: str, script: str, *args: object, **extra_env: str) -> dict:
    environment = ENVIRONMENTS.get(runtime, "runtimes")
    python = sys.executable if runtime == "tenfold" else python_of(environment)
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    env |= {"TF_CPP_MIN_LOG_LEVEL": "3", "ORT_DISABLE_TELEMETRY": "1", **extra_env}
    if runtime == "tenfold":  # It compiles only what is hot, so it needs longer to settle.
        env.setdefault("WARM_UP_S", "6")
    command = [str(part) for part in (python, HERE / script, runtime, *args)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{runtime} failed: {done.stderr.strip()[-300:]}", file=sys.stderr)
        return {}
    if runtime == "tenfold":
        sys.stderr.write(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def run_workload(runtime: str, folder: Path, seconds: float, **env: str) -> dict:
    result = run(runtime, "time_inference.py", folder, seconds, **env)
    if result and not result["error"] < TOLERANCE:
        print(f"{runtime} is off by {result['error']:.2g} on {folder.name}", file=sys.stderr)
        return {}
    return result


def inference(runtimes: Sequence[str], folders: Sequence[Path]) -> Iterator[Sample]:
    for folder in folders:
        for runtime in runtimes:
            yield folder.name, runtime, run_workload(runtime, folder, 1)


def start(runtimes: Sequence[str], folders: Sequence[Path], **env: str) -> Iterator[Sample]:
    """From launching the process to its exit after one result."""
    for folder in folders:
        for runtime in runtimes:
            began = time.perf_counter()
            result = run_workload(runtime, folder, 0, **env)
            yield folder.name, runtime, result and {"ms": 1e3 * (time.perf_counter() - began)}


def first_start(runtimes: Sequence[str], folders: Sequence[Path]) -> Iterator[Sample]:
    for folder in folders:
        with tempfile.TemporaryDirectory() as cache:
            yield from start(runtimes, [folder], TENFOLD_CACHE_DIR=cache)


def fill_cache(folders: Sequence[Path]) -> None:
    for folder in folders:
        run_workload("tenfold", folder, 0.1, TENFOLD_COMPILE="always", WARM_UP_S="0.1")


def models(runtimes: Sequence[str], folders: Sequence[Path]) -> Iterator[Sample]:
    for runtime in runtimes:
        results = run(runtime, "time_models.py", *folders)
        for folder in folders:
            yield folder.name, runtime, results.get(folder.name, {})


def programs(prefix: str, runtimes: Sequence[str], rows: Sequence[Path]) -> Iterator[Sample]:
    """PyTorch draws its own weights, and gives no checksum."""
    names = [row.name for row in rows] or [prefix]
    return checked(
        runtimes, lambda x: run(x, f"time_{'torch' if x == 'pytorch' else 'programs'}.py", *names)
    )


def ops(size: str, runtimes: Sequence[str], families: Sequence[Path]) -> Iterator[Sample]:
    return checked(runtimes, lambda runtime: run(runtime, "time_ops.py", size, *families))


def checked(runtimes: Sequence[str], cells_of: Callable[[str], dict]) -> Iterator[Sample]:
    """A result counts if its first call agrees with TensorFlow's."""
    results = {runtime: cells_of(runtime) for runtime in dict.fromkeys([*runtimes, "tensorflow"])}
    for row, reference in results["tensorflow"].items():
        for runtime in runtimes:
            cell, want = results[runtime].get(row, {}), reference.get("checksum", 0)
            yield (
                row,
                runtime,
                cell if math.isclose(cell.get("checksum", want), want, rel_tol=1e-3) else {},
            )


def keras(runtimes: Sequence[str], rows: Sequence[Path]) -> Iterator[Sample]:
    """A result counts if its loss curve is TensorFlow's. Nothing has been compiled before."""
    for name in [row.name for row in rows] or KERAS_MODELS:
        results = {}
        for runtime in dict.fromkeys([*runtimes, "tensorflow"]):
            with tempfile.TemporaryDirectory() as cache:
                began = time.perf_counter()
                results[runtime] = run(runtime, "time_keras.py", name, TENFOLD_CACHE_DIR=cache)
                results[runtime]["whole_s"] = time.perf_counter() - began
        want = results["tensorflow"]["losses"]
        for runtime in runtimes:
            pairs = zip(results[runtime].get("losses", [math.inf]), want, strict=False)
            agrees = max(abs(a - b) for a, b in pairs) < LOSS_TOLERANCE * want[0]
            yield name, runtime, results[runtime] if agrees else {}


class Suite(NamedTuple):
    samples: Callable[[Sequence[str], Sequence[Path]], Iterator[Sample]]
    peers: str
    title: str
    others: Sequence[str] = ()  # further figures
    has_folders: bool = True  # or else its rows are only names
    unit: str = "milliseconds"


SUITES = {
    "inference": Suite(
        inference, "tensorflow,tensorflow-xla,onnxruntime,openvino", "a call", ["peak_mb"]
    ),
    # These are the peers that read a SavedModel.
    "start": Suite(start, "tensorflow,openvino", "to a first result, with a filled cache"),
    "first-start": Suite(first_start, "tensorflow", "to a first result, with an empty cache"),
    "models": Suite(models, "tensorflow", "a call"),
    "eager": Suite(partial(programs, "eager"), "tensorflow,pytorch", "a call", (), False),
    "functions": Suite(
        partial(programs, "function"), "tensorflow,tensorflow-xla", "a call", (), False
    ),
    "training": Suite(
        partial(programs, "step"), "tensorflow,tensorflow-xla,pytorch", "a step", (), False
    ),
    "keras": Suite(keras, "tensorflow", "a step of `fit`", ["whole_s"], False),
    "small-ops": Suite(partial(ops, "small"), "tensorflow", "a call", (), False),
    "large-ops": Suite(partial(ops, "large"), "tensorflow", "a call", (), False),
    "loading": Suite(partial(ops, "programs"), "tensorflow", "to trace, save or load", (), False),
    "growth": Suite(
        partial(ops, "growth"), "tensorflow", "at ten times the size", (), False, "times as long"
    ),
}
FIGURES = {"peak_mb": "peak memory of the process, in MB", "whole_s": "seconds for the whole run"}


def measure(name: str, folders: Sequence[Path], options: argparse.Namespace) -> list[Table]:
    """The suite's times, and then its other figures."""
    suite = SUITES[name]
    runtimes = ["tenfold", *(options.peers or suite.peers).split(",")]
    tables = {"ms": Table(f"{name}: {suite.unit} {suite.title}", runtimes)}
    tables |= {key: Table(f"{name}: {FIGURES[key]}", runtimes) for key in suite.others}
    if name == "start":
        fill_cache(folders)
    for _ in range(options.rounds):
        for row, runtime, result in suite.samples(runtimes, folders):
            for key, table in tables.items():
                table.add(row, runtime, result.get(key, math.inf))
    return list(tables.values())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=["all", *SUITES], default="all")
    parser.add_argument("rows", nargs="*", help="names of workloads or models; default: all")
    parser.add_argument("--models", type=Path, metavar="DIR", help="of cases, as cases.py reads")
    parser.add_argument("--peers", help="comma-separated; default: all that the suite has")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--mean", type=float, default=0, help="fail below this geometric mean")
    parser.add_argument("--worst", type=float, default=0, help="fail if a ratio is below this")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write SUITE.md and SUITE.svg here")
    return parser


def choose(options: argparse.Namespace) -> dict[str, list[Path]]:
    """The folders of each suite that is to run."""
    if options.suite != "all" and not SUITES[options.suite].has_folders:
        return {options.suite: list(map(Path, options.rows))}
    workloads = [PEERS / "workloads" / name for name in WORKLOADS]
    if options.suite != "models" and not any(folder.exists() for folder in workloads):
        sys.exit(f"{PEERS} has no workloads: run benchmarks/peers.py first")
    cases = sorted(options.models.glob("*/case.json")) if options.models else []
    if not cases and (options.models or options.suite == "models"):
        sys.exit("--models must name a folder of cases, each a folder with a case.json")
    suites = {
        name: [case.parent for case in cases] if name == "models" else workloads
        for name in (SUITES if options.suite == "all" else [options.suite])
        if SUITES[name].has_folders
    }
    known = {folder.name for folders in suites.values() for folder in folders}
    if unknown := sorted(set(options.rows) - known):
        sys.exit(f"there is no row {unknown[0]}, only {', '.join(sorted(known))}")
    wanted = options.rows or known
    chosen = {name: [x for x in folders if x.name in wanted] for name, folders in suites.items()}
    others = (
        [] if options.rows or options.suite != "all" else [x for x in SUITES if x not in suites]
    )
    return {name: folders for name, folders in chosen.items() if folders} | {x: [] for x in others}


def main() -> int:
    options = _parser().parse_intermixed_args()
    suites, target, failed = choose(options), host_target(), False
    vectors = f"{8 * target.vector_bytes}-bit vectors"
    machine = f"Processor: {processor_name()} ({target.cpu}, {vectors}). Threads: {target.threads}."
    print(machine, end="\n\n", flush=True)
    for name, folders in suites.items():
        times, *others = measure(name, folders, options)
        text = "\n".join(map(markdown, [times, *others]))
        print(text, flush=True)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            (options.out / f"{name}.md").write_text(f"{text}\n{machine}\n")
            title = f"{name}: how many times as fast as the fastest peer"
            (options.out / f"{name}.svg").write_text(chart(title, times.ratios))
        failed |= not times.mean or times.mean < options.mean or times.worst < options.worst
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
