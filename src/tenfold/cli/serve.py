"""The options of `tenfold serve`: its own, and TensorFlow Serving's."""

from __future__ import annotations

import argparse
import os
from functools import partial
from typing import TYPE_CHECKING, Any

from tenfold.base import limits
from tenfold.cli.option_types import names, positive

if TYPE_CHECKING:
    from tenfold.serving.settings import Settings

_OFF = "off"
# Serving's flags that tune what has no counterpart here, and change no answer.
_IGNORED = """allow_version_labels_for_unavailable_models enable_profiler flush_filesystem_caches
grpc_max_threads load_retry_interval_micros max_num_load_retries model_config_file_poll_wait_seconds
num_load_threads num_request_iterations_for_warmup num_unload_threads rest_api_num_threads
tensorflow_inter_op_parallelism tensorflow_intra_op_parallelism tensorflow_session_parallelism
xla_cpu_compilation_enabled"""


def port(text: str) -> int | None:
    if text != _OFF and not 0 <= int(text) < 1 << 16:
        raise ValueError(text)
    return None if text == _OFF else int(text)


def serving_port(text: str) -> int | None:
    return port(text) or None


def boolean(text: str) -> bool:
    return ["false", "true", "0", "1"].index(text.lower()) % 2 == 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    switch: dict[str, Any] = {"type": boolean, "nargs": "?", "const": True, "metavar": "BOOL"}
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("folder", nargs="?", metavar="DIR", help="a SavedModel, or numbered ones")
    where.add_argument("--model_base_path", metavar="DIR", help="the same")
    where.add_argument("--model_config_file", metavar="FILE", help="models, versions and labels")
    add = parser.add_argument
    add("--name", "--model_name", help="in routes and requests; by default the folder's")
    add("--host", default="127.0.0.1", help="the address to listen on; by default loopback")
    add("--rest-port", type=port, default=8501, metavar="N", help=f"8501; 0 is any, or {_OFF}")
    add("--grpc-port", type=port, default=8500, metavar="N", help=f"8500; 0 is any, or {_OFF}")
    for flag, ours in ("--rest_api_port", "rest_port"), ("--port", "grpc_port"):
        text = f"--{ours.replace('_', '-')}, but 0 is {_OFF}"
        add(flag, dest=ours, type=serving_port, default=argparse.SUPPRESS, metavar="N", help=text)
    add(
        "--tags",
        "--saved_model_tags",
        type=names,
        default="serve",
        metavar="TAG,...",
        help="which graph",
    )
    add(
        "--poll",
        "--file_system_poll_wait_seconds",
        type=float,
        default=1.0,
        metavar="SECONDS",
        help="between looks for new versions; 0 is never",
    )
    add("--batch", action="store_true", help="join concurrent requests")
    add("--enable_batching", dest="batch", help="the same", **switch)
    add("--batching_parameters_file", metavar="FILE", help="the sizes of batches, and the wait")
    add("--enable_model_warmup", default=True, help="compile before a swap; true", **switch)
    add("--monitoring_config_file", metavar="FILE", help="another path for the metrics")
    add("--max-body", type=positive, default=limits.REQUEST_BODY.most, metavar="BYTES")
    add("--max-queue", type=positive, default=limits.QUEUE.most, metavar="REQUESTS")
    add(*(f"--{name}" for name in _IGNORED.split()), nargs="?", help=argparse.SUPPRESS)
    parser.set_defaults(command=_serve)


def settings_of(options: argparse.Namespace) -> Settings:
    from tenfold.serving import settings
    from tenfold.serving.batching import Batching
    from tenfold.storage.filesystems import uris

    if options.rest_port is None and options.grpc_port is None:
        raise ValueError("both ports are off")
    if options.model_config_file:
        sources: Any = partial(settings.read_sources, options.model_config_file)
    else:
        path = uris.absolute(options.folder or options.model_base_path)
        name = os.path.basename(path.rstrip("/")) if options.folder else "default"
        sources = {options.name or name: settings.Source(path)}.copy
    batching, monitoring = None, options.monitoring_config_file
    if options.batch:
        rules = options.batching_parameters_file
        batching = settings.read_batching(rules) if rules else Batching()
    elif options.batching_parameters_file:
        raise ValueError("--batching_parameters_file needs --enable_batching")
    return settings.Settings(
        sources,
        options.host,
        options.rest_port,
        options.grpc_port,
        tags=options.tags,
        poll_seconds=options.poll,
        warms=options.enable_model_warmup,
        batching=batching,
        metrics_path=settings.read_metrics_path(monitoring)
        if monitoring
        else settings.METRICS_PATH,
        body_limit=limits.REQUEST_BODY._replace(most=options.max_body),
        queue_limit=limits.QUEUE._replace(most=options.max_queue),
    )


def _serve(options: argparse.Namespace) -> None:
    import logging

    try:
        from tenfold.serving.server import serve
    except ModuleNotFoundError as problem:
        raise RuntimeError(f"{problem}: pip install 'tenfold[serve]'") from None

    logging.basicConfig(format="%(asctime)s tenfold: %(message)s")
    logging.getLogger("tenfold.serving").setLevel(logging.INFO)
    serve(settings_of(options))
    os._exit(0)  # a thread that is loading, or in a call that never ends, is not waited for
