"""Input pipelines in which threads keep a graph's queues full."""

from __future__ import annotations

import threading
from contextlib import nullcontext, suppress
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1 import graphs
from tenfold.base import errors
from tenfold.core.calling import ops
from tenfold.frontend.graph_variable import make_variable
from tenfold.runtime.session import get_default_session

_KEY = graphs.GraphKeys.QUEUE_RUNNERS


class QueueRunner:
    """Repeats each enqueue op in a thread, and closes the queue when their input ends."""

    def __init__(self, queue: Any, enqueue_ops: Any) -> None:
        if tf.executing_eagerly():
            raise RuntimeError("Queue runners need a graph. In eager execution use tf.data.")
        self.queue, self.enqueue_ops, self.name = queue, list(enqueue_ops), queue.name
        self.close_op, self.cancel_op = queue.close(), queue.close(cancel_pending_enqueues=True)

    def create_threads(
        self, sess: Any, coord: Any = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """With a coordinator, they report errors to it and end when it stops."""
        lock, running = threading.Lock(), list(self.enqueue_ops)

        def repeat(enqueue: Any) -> None:
            with coord.stop_on_exception() if coord else nullcontext():
                with suppress(errors.OutOfRangeError, errors.CancelledError):
                    while not (coord and coord.should_stop()):
                        sess.run(enqueue)
                with lock:
                    running.pop()
                    if not running:
                        sess.run(self.close_op)

        def cancel() -> None:
            coord.wait_for_stop()
            with suppress(RuntimeError):  # the session may have been closed
                sess.run(self.cancel_op)

        threads = [threading.Thread(target=repeat, args=[op]) for op in self.enqueue_ops]
        for thread in (threads := threads + [threading.Thread(target=cancel)] * bool(coord)):
            thread.daemon = daemon
            if coord:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads


def add_queue_runner(qr: QueueRunner, collection: str = _KEY) -> None:
    """Has `start_queue_runners` start it."""
    graphs.add_to_collection(collection, qr)


def start_queue_runners(
    sess: Any = None,
    coord: Any = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = _KEY,
) -> list[threading.Thread]:
    """The threads of all the graph's queue runners."""
    if (sess := sess or get_default_session()) is None:
        raise ValueError("Cannot start queue runners: No default session is registered.")
    runners = sess.graph.get_collection(collection)
    return [
        thread for each in runners for thread in each.create_threads(sess, coord, daemon, start)
    ]


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    """The tensor, `num_epochs` times, and then `OutOfRangeError`. A local variable counts."""
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be > 0 not {num_epochs}.")
    local = [graphs.GraphKeys.LOCAL_VARIABLES]
    epochs = make_variable(0, False, name="epochs", dtype=tf.int64, collections=local)
    with tf.control_dependencies(
        [ops.ResourceCountUpTo(epochs.handle, limit=num_epochs, T=tf.int64)]
    ):
        return tf.identity(tensor, name)


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """A queue of a tensor's rows, epoch after epoch."""
    rows = tf.convert_to_tensor(string_tensor)
    if rows.shape[0] == 0:
        raise ValueError("an input producer needs at least one row")
    name = name or "input_producer"
    queue = tf.queue.FIFOQueue(capacity, [rows.dtype], [rows.shape[1:]], None, shared_name, name)
    rows = limit_epochs(tf.random.shuffle(rows, seed) if shuffle else rows, num_epochs)
    add_queue_runner(QueueRunner(queue, [queue.enqueue_many([rows])]))
    return queue


def range_input_producer(limit: Any, *args: Any, **kwargs: Any) -> Any:
    """`string_input_producer`, for the numbers below `limit`."""
    return string_input_producer(tf.range(limit), *args, **kwargs)


def slice_input_producer(tensor_list: Any, *args: Any, **kwargs: Any) -> list[Any]:
    """One row of each tensor, the same one in all. The rest is as for `string_input_producer`."""
    tensors = list(map(tf.convert_to_tensor, tensor_list))
    index = range_input_producer(tf.shape(tensors[0])[0], *args, **kwargs).dequeue()
    return [tf.gather(tensor, index) for tensor in tensors]


def _batches(
    make: Any, tensors: Any, size: Any, threads: int, many: bool, shapes: Any, short: bool
) -> Any:
    parts = list(map(tf.convert_to_tensor, tf.nest.flatten(tensors)))
    queue = make([x.dtype for x in parts], shapes or [x.shape[int(many) :] for x in parts])
    enqueue = (queue.enqueue_many if many else queue.enqueue)(parts)
    add_queue_runner(QueueRunner(queue, [enqueue] * threads))
    taken = (queue.dequeue_up_to if short else queue.dequeue_many)(size)
    if isinstance(tensors, dict):
        return tf.nest.pack_sequence_as(tensors, tf.nest.flatten(taken))
    return taken


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    *,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Batches of the values that the tensors take, run after run."""

    def make(dtypes: Any, shapes: Any) -> Any:
        return tf.queue.FIFOQueue(capacity, dtypes, shapes, None, shared_name, name or "batch")

    rest = num_threads, enqueue_many, shapes, allow_smaller_final_batch
    return _batches(make, tensors, batch_size, *rest)


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`batch`, with each value drawn from at least `min_after_dequeue` waiting ones."""

    def make(dtypes: Any, shapes: Any) -> Any:
        names = None, seed, shared_name, name or "shuffle_batch"
        return tf.queue.RandomShuffleQueue(capacity, min_after_dequeue, dtypes, shapes, *names)

    rest = num_threads, enqueue_many, shapes, allow_smaller_final_batch
    return _batches(make, tensors, batch_size, *rest)
