"""A server's life: load, listen, watch the folders, and drain."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tenfold.compiler.cpu.target import available_threads
from tenfold.serving import rpc
from tenfold.serving.metrics import Metrics
from tenfold.serving.models import Models
from tenfold.serving.port import Port
from tenfold.serving.rest import Routes
from tenfold.serving.settings import Settings

DRAIN_SECONDS = 30
_log = logging.getLogger(__package__)


def serve(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT. Threads may still be loading, or running what timed out."""
    # A thread that loads a version would otherwise hold up every step of a request for 5 ms.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # requests wait for each collection, which need not look at what was imported
    models = Models(settings, ThreadPoolExecutor(max(2, available_threads()), "worker"))
    models.refresh()
    if settings.poll_seconds > 0:
        threading.Thread(target=_watch, args=(models, settings.poll_seconds), daemon=True).start()
    # Not uvloop, which accepts one connection a turn, so that under load new clients wait long.
    asyncio.run(_listen(models, settings))


def _watch(models: Models, seconds: float) -> None:
    while True:
        time.sleep(seconds)
        models.refresh()


async def _listen(models: Models, settings: Settings) -> None:
    stop, metrics, host = asyncio.Event(), Metrics(models), settings.host
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    drains, addresses = [], []
    if settings.rest_port is not None:
        routes = Routes(models, metrics, settings.metrics_path)
        rest = Port(routes.connect, settings.body_limit, settings.queue_limit)
        listener = socket.create_server((host, settings.rest_port), family=family)
        await rest.start(listener)
        drains.append(rest.drain)
        addresses.append(f"REST on http://{name}:{listener.getsockname()[1]}")
    if settings.grpc_port is not None:
        server = rpc.make_server(models, metrics, settings)
        addresses.append(
            f"gRPC on {name}:{server.add_insecure_port(f'{name}:{settings.grpc_port}')}"
        )
        server.start()
        drains.append(lambda: asyncio.to_thread(server.stop(DRAIN_SECONDS).wait, DRAIN_SECONDS))
    _log.info("listening: %s", ", ".join(addresses))
    await stop.wait()
    _log.info("draining")
    try:
        await asyncio.wait_for(asyncio.gather(*(drain() for drain in drains)), DRAIN_SECONDS)
    except TimeoutError:
        _log.error("some requests were still unanswered after %d seconds", DRAIN_SECONDS)
