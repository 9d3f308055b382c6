"""When programs are compiled, and how their code lives with caches, threads, forks and signals."""

import itertools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tenfold as tf
from tenfold import prims as p
from tenfold.compiler import executable
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.resources import Resources
from tenfold.runtime import driver, routine
from tenfold.runtime.devices import CPU
from tenfold.runtime.driver import Runner
from tests.compiler.programs import assert_equal, traced

X = np.arange(128 * 128, dtype=np.float32).reshape(128, 128) % 5
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes and permissions")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TENFOLD_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TENFOLD_COMPILE", "always")
    monkeypatch.setenv("TENFOLD_NUM_THREADS", "3")
    return tmp_path / "code"


@pytest.fixture
def compilations(monkeypatch):
    made, original = [], executable.compile_program

    def recording(program, *arguments):
        made.append(program)
        return original(program, *arguments)

    monkeypatch.setattr(executable, "compile_program", recording)
    return made


def square():
    return routine.Routine(traced(lambda x: [p.matmul(x, x)], X), 0, CPU)


def programs_in(folder):
    return [entry for entry in folder.glob("*/*") if entry.parent.name != "pool"]


def check_square(each):
    assert_equal(each.run(X)[0], X @ X)
    return each


def runner(build, resources=None):
    with Graph().as_default() as graph:
        x = graph.placeholder(tf.float32, "x")
        made = build(x)
    outputs, targets = ([made], []) if hasattr(made, "dtype") else ([], [made])
    return Runner(Function("f", [x], outputs, targets), resources or Resources())


def variable_users():
    """A product with a variable, and an assignment to it."""

    def handle():
        return tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=None, shared_name="w")

    def product(x):
        w = tf.raw_ops.ReadVariableOp(resource=handle(), dtype=tf.float32)
        return tf.raw_ops.MatMul(a=x, b=w)

    resources = Resources()
    assign = runner(lambda x: tf.raw_ops.AssignVariableOp(resource=handle(), value=x), resources)
    return runner(product, resources), assign


def test_interprets_until_that_has_cost_as_much_as_compiling(monkeypatch):
    ticks = itertools.count(0, 0.01)
    monkeypatch.setattr(routine, "time", SimpleNamespace(perf_counter=ticks.__next__))
    monkeypatch.delenv("TENFOLD_COMPILE")
    each = square()
    compiled = [check_square(each).executable is not None for _ in range(50)]
    assert compiled[:2] == [False, False]
    assert compiled[-1]
    assert each.run != each._interpret_or_compile


def test_always_compiles_at_the_first_call():
    assert check_square(square()).executable is not None


def test_never_compiles_however_hot(monkeypatch):
    monkeypatch.setattr(routine, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    monkeypatch.setenv("TENFOLD_COMPILE", "never")
    each = square()
    assert all(check_square(each).executable is None for _ in range(20))


def test_unknown_mode_is_refused(monkeypatch):
    monkeypatch.setenv("TENFOLD_COMPILE", "sometimes")
    with pytest.raises(ValueError, match="auto, always or never"):
        square()


def test_only_shapes_that_recur_are_compiled_after_the_first_few(compilations):
    negate = runner(lambda x: tf.raw_ops.Neg(x=x))
    for size in range(1, 40):
        assert_equal(negate(X[0, :size])[0], -X[0, :size])
    assert len(compilations) == driver.FREE_SPECIALIZATIONS
    for _ in range(5):
        negate(X[0])
    assert len(compilations) == driver.FREE_SPECIALIZATIONS + 1


def test_specializations_are_capped(monkeypatch):
    monkeypatch.setenv("TENFOLD_COMPILE", "never")
    negate, rows = runner(lambda x: tf.raw_ops.Neg(x=x)), [X[0, :size] for size in range(128)]
    for row in rows * 5:
        assert_equal(negate(row)[0], -row)
    (site,) = negate._sites_on(CPU)
    assert len(site.stages) == driver.MAX_SPECIALIZATIONS


def test_assignment_is_seen_without_recompiling(compilations):
    product, assign = variable_users()
    counts = []
    for w in (X, X + 1, X.T, X - 2):
        assign(w)
        assert_equal(product(X)[0], X @ w)
        counts.append(len(compilations))
    assert counts[1:] == [counts[1]] * 3
    assert sum(x.primitive is p.contraction.contracted for c in compilations for x in c.nodes) == 1
    assign(X[:, :5])
    assert_equal(product(X)[0], X @ X[:, :5])


def test_a_thread_sees_its_own_assignment_while_others_read():
    product, assign = variable_users()
    ones, stop = np.ones((4, 4), np.float32), threading.Event()
    assign(ones)

    def read():
        while not stop.is_set():
            product(ones)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            for number in range(500):
                assign(ones * number)
                assert product(ones)[0][0, 0] == 4 * number
        finally:
            stop.set()
            sys.setswitchinterval(interval)
    assert [reader.result() for reader in readers] == [None, None]


def test_calls_from_several_threads():
    each = square()

    def call(number):
        return np.array_equal(each.run(x := X + number % 9)[0], x @ x)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(call, range(400)))
    assert each.executable is not None


def test_second_routine_comes_from_the_disk(compilations):
    assert check_square(square()).executable is not check_square(square()).executable
    assert len(compilations) == 1


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "flipped": lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
    "longer": lambda data: data + b"\0",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entry_is_compiled_again_and_mended(damage, folder, compilations):
    check_square(square())
    (entry,) = programs_in(folder)
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    check_square(square())
    check_square(square())
    assert len(compilations) == 2


@posix
@pytest.mark.parametrize("writable", ["folder", "entry"])
def test_what_others_can_write_is_not_loaded(writable, folder, compilations):
    check_square(square())
    (entry,) = programs_in(folder)
    (folder if writable == "folder" else entry).chmod(0o770)
    check_square(square())
    assert len(compilations) == 2


@posix
@pytest.mark.parametrize("permissions", [0o500, 0o770], ids=["read-only", "group-writable"])
def test_folder_that_is_unfit_to_store_in(permissions, folder):
    folder.mkdir()
    folder.chmod(permissions)
    assert check_square(square()).executable is not None
    if permissions == 0o770 or os.getuid():  # root can write anywhere
        assert not list(folder.iterdir())


def test_folder_that_cannot_be_made(folder):
    folder.write_text("a file is in the way")
    assert check_square(square()).executable is not None


def start(scenario):
    """Runs a function of this module in a process of its own."""
    script = f"from tests.runtime.test_driver import *; {scenario}"
    return subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[2])


def succeeds(process):
    try:
        return process.wait(120) == 0
    finally:
        process.kill()


def test_two_processes_fill_one_cache(folder, compilations):
    processes = [start("check_square(square())") for _ in range(2)]
    assert list(map(succeeds, processes)) == [True, True]
    assert len(programs_in(folder)) == 1
    check_square(square())
    assert not compilations


def forking():
    each = check_square(square())
    if not (child := os.fork()):
        threads = len(os.listdir("/proc/self/task"))
        right = all(np.array_equal(each.run(X)[0], each.run(X)[0]) for _ in range(50))
        started = len(os.listdir("/proc/self/task")) - threads
        os._exit(not (right and started == 2 and check_square(each)))
    assert os.waitpid(child, 0)[1] == 0
    check_square(each)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_child_of_a_fork_has_a_pool_of_its_own():
    assert succeeds(start("forking()"))


def endless(x):
    return p.while_loop(lambda x: p.total(x) >= 0, lambda x: [abs(x - 1)], [x])


def endless_with_a_heavy_branch(x):
    def body(index, x):
        return index ^ 1, *p.switch(index, [lambda x: [p.minimum(p.matmul(x, x), 1)]] * 2, [x])

    state = p.constant(0, np.int32), p.broadcast(x[0, 1], (600, 600))
    return p.while_loop(lambda index, _: index < 2, body, state)


def endless_before_winograd(x):
    spoiled = p.reshape(endless(x)[0], (1, 16, 16, 64)) / 0
    return [p.convolve(spoiled, p.full((3, 3, 64, 64), 1, "f4"), (1, 1), (1, 1), [(1, 1)] * 2)]


def interrupting():
    import signal

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for function in (endless, endless_with_a_heavy_branch, endless_before_winograd):
        run = routine.Routine(traced(function, X), 0, CPU)._compiled()
        for _ in range(2):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            with pytest.raises(KeyboardInterrupt):
                run(X)
    check_square(square())


@posix
def test_signal_handler_stops_an_endless_loop():
    assert succeeds(start("interrupting()"))


def idling():
    import time

    each, before = square(), set(os.listdir("/proc/self/task"))
    each.run(X)
    workers = set(os.listdir("/proc/self/task")) - before
    assert len(workers) == 2

    def activity():
        statuses = [Path(f"/proc/self/task/{worker}/status").read_text() for worker in workers]
        return [x for text in statuses for x in text.splitlines() if "State" in x or "ctxt" in x]

    # It ends once the workers have slept through a whole pause, without waking even to poll.
    while True:
        earlier = activity()
        time.sleep(0.2)
        if activity() == earlier and sum("sleeping" in line for line in earlier) == 2:
            break
    check_square(each)


@pytest.mark.skipif(sys.platform != "linux", reason="reads threads' states in /proc")
def test_idle_workers_sleep():
    assert succeeds(start("idling()"))
