"""Shares a machine's cores among the workers on it."""

import os
import socket
from typing import Any

from threadpoolctl import threadpool_limits

from tenfold.compiler.cpu.target import available_threads
from tenfold.runtime.contexts.context import DEFAULT


def share_cores(world: Any) -> None:
    """Workers that the launcher bound to cores of their own keep them, and a choice stands."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    places = world.allgather((machine := socket.gethostname(), cores))
    if not DEFAULT.intra_op_threads and not os.environ.get("TENFOLD_NUM_THREADS"):
        sharers = sum(host == machine and not cores.isdisjoint(its) for host, its in places)
        DEFAULT.configure(intra_op_threads=max(1, available_threads() // sharers))
    threadpool_limits(DEFAULT.intra_op_threads or available_threads(), "blas")
