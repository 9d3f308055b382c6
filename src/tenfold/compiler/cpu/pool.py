"""The thread pool, whose loops are generated code.

Each thread has a slot with a range of tasks. It takes tasks from the front of its own, so that it
meets the same part of the data from layer to layer, and then from the back of the others'. The
caller works too, and takes whatever is left: a worker that is asleep, descheduled or lost in a
fork costs time, never a result. Workers spin for a bounded time, then sleep on a lock.
"""

from __future__ import annotations

import ctypes
import os
from functools import cache

import numpy as np

from tenfold.base.allocation import aligned_bytes
from tenfold.base.forking import after_fork
from tenfold.compiler import cache as disk
from tenfold.compiler.cpu.target import Target
from tenfold.compiler.llvm import engine

_SPINS_BEFORE_STEALING = 60
EAGER_SPINS = 2000
_SPINS = 4000
_WORDS = 16  # a slot is two cache lines, since processors fetch them in pairs
_BUSY, _DONE, _FIRST_SLOT = 0, _WORDS, 2 * _WORDS
_RANGE, _KERNEL, _FRAME, _OPERANDS, _STATE, _LOCK, _POOL, _THREAD = range(8)
_AWAKE, _ASLEEP, _UNBORN = range(3)
_IMPORTS = ("PyThread_acquire_lock", "PyThread_release_lock", "PyThread_start_new_thread")


def flush_subnormals(target: Target) -> str:
    """`i32 @swap_mode(i32)`: sets the floating-point mode. 0 asks to flush subnormals."""
    if not target.is_x86:
        return "define internal i32 @swap_mode(i32 %mode) nounwind { ret i32 0 }"
    return """
    declare void @llvm.x86.sse.stmxcsr(ptr)
    declare void @llvm.x86.sse.ldmxcsr(ptr)
    define internal i32 @swap_mode(i32 %mode) nounwind {
      %place = alloca i32
      call void @llvm.x86.sse.stmxcsr(ptr %place)
      %old = load i32, ptr %place
      %flushing = or i32 %old, 32832
      %asked = icmp ne i32 %mode, 0
      %new = select i1 %asked, i32 %mode, i32 %flushing
      store i32 %new, ptr %place
      call void @llvm.x86.sse.ldmxcsr(ptr %place)
      ret i32 %old
    }"""


def idling(target: Target) -> str:
    """`void @idle(i64 spins)`: after a while it gives up the core, which the awaited may need."""
    hint, operand = ("llvm.x86.sse2.pause", "") if target.is_x86 else ("llvm.aarch64.hint", "i32 1")
    give_way = "SwitchToThread" if os.name == "nt" else "sched_yield"
    return f"""
    declare void @{hint}({operand[:3]})
    declare i32 @{give_way}()
    define internal void @idle(i64 %spins) nounwind {{
      %long = icmp ugt i64 %spins, {EAGER_SPINS}
      br i1 %long, label %give, label %stay
    give:
      call i32 @{give_way}()
      ret void
    stay:
      call void @{hint}({operand})
      ret void
    }}"""


def _source(target: Target) -> str:
    threads = target.threads
    return f"""
    {flush_subnormals(target)}
    {idling(target)}
    declare i32 @PyThread_acquire_lock(ptr, i32)
    declare void @PyThread_release_lock(ptr)
    declare i64 @PyThread_start_new_thread(ptr, ptr)

    ; Runs tasks from one end of a slot until it is empty, and counts them. The range is two 32-bit
    ; halves. The job is read after a task is claimed, since it cannot change until that is done.
    define internal i64 @drain(ptr %slot, i64 %thread, i1 %own) nounwind {{
    entry:
      br label %look
    look:
      %count = phi i64 [0, %entry], [%count, %claim], [%more, %run]
      %range = load atomic i64, ptr %slot acquire, align 8
      %first = and i64 %range, 4294967295
      %end = lshr i64 %range, 32
      %any = icmp ult i64 %first, %end
      br i1 %any, label %claim, label %out
    claim:
      %change = select i1 %own, i64 1, i64 -4294967296
      %smaller = add i64 %range, %change
      %swap = cmpxchg ptr %slot, i64 %range, i64 %smaller acquire monotonic
      %won = extractvalue {{i64, i1}} %swap, 1
      br i1 %won, label %run, label %look
    run:
      %last = sub i64 %end, 1
      %task = select i1 %own, i64 %first, i64 %last
      %kernel.at = getelementptr i64, ptr %slot, i64 {_KERNEL}
      %frame.at = getelementptr i64, ptr %slot, i64 {_FRAME}
      %operands.at = getelementptr i64, ptr %slot, i64 {_OPERANDS}
      %kernel = load ptr, ptr %kernel.at
      %frame = load ptr, ptr %frame.at
      %operands = load ptr, ptr %operands.at
      call void %kernel(ptr %frame, ptr %operands, i64 %task, i64 %thread)
      %more = add i64 %count, 1
      br label %look
    out:
      ret i64 %count
    }}

    define internal i64 @steal(ptr %pool, i64 %thread) nounwind {{
    entry:
      br label %next
    next:
      %step = phi i64 [1, %entry], [%further, %next]
      %count = phi i64 [0, %entry], [%more, %next]
      %ahead = add i64 %thread, %step
      %victim = urem i64 %ahead, {threads}
      %slot = getelementptr [{_WORDS} x i64], ptr %pool, i64 %victim, i64 {_FIRST_SLOT}
      %taken = call i64 @drain(ptr %slot, i64 %thread, i1 0)
      %more = add i64 %count, %taken
      %further = add i64 %step, 1
      %again = icmp ult i64 %further, {threads}
      br i1 %again, label %next, label %out
    out:
      ret i64 %more
    }}

    define internal void @work(ptr %slot) nounwind {{
    entry:
      %mode = call i32 @swap_mode(i32 0)
      %state = getelementptr i64, ptr %slot, i64 {_STATE}
      %lock.at = getelementptr i64, ptr %slot, i64 {_LOCK}
      %pool.at = getelementptr i64, ptr %slot, i64 {_POOL}
      %thread.at = getelementptr i64, ptr %slot, i64 {_THREAD}
      %lock = load ptr, ptr %lock.at
      %pool = load ptr, ptr %pool.at
      %thread = load i64, ptr %thread.at
      %done = getelementptr i64, ptr %pool, i64 {_DONE}
      br label %look
    look:
      %spins = phi i64 [0, %entry], [0, %help], [0, %helped], [%spun, %wait], [0, %sleep]
      %own = call i64 @drain(ptr %slot, i64 %thread, i1 1)
      %idle = icmp eq i64 %own, 0
      br i1 %idle, label %wait, label %help
    help:
      %before = atomicrmw add ptr %done, i64 %own release
      %stolen = call i64 @steal(ptr %pool, i64 %thread)
      %none = icmp eq i64 %stolen, 0
      br i1 %none, label %look, label %helped
    helped:
      %again = atomicrmw add ptr %done, i64 %stolen release
      br label %look
    wait:
      call void @idle(i64 %spins)
      %spun = add i64 %spins, 1
      %patient = icmp ult i64 %spun, {_SPINS}
      br i1 %patient, label %look, label %sleep
    sleep:
      store atomic i64 {_ASLEEP}, ptr %state seq_cst, align 8
      %woken = call i32 @PyThread_acquire_lock(ptr %lock, i32 1)
      br label %look
    }}

    define internal void @wake(ptr %slot, ptr %state) nounwind {{
      %was = atomicrmw xchg ptr %state, i64 {_AWAKE} seq_cst
      %unborn = icmp eq i64 %was, {_UNBORN}
      br i1 %unborn, label %start, label %release
    start:
      %id = call i64 @PyThread_start_new_thread(ptr @work, ptr %slot)
      ret void
    release:
      %lock.at = getelementptr i64, ptr %slot, i64 {_LOCK}
      %lock = load ptr, ptr %lock.at
      call void @PyThread_release_lock(ptr %lock)
      ret void
    }}

    define void @fork(ptr %pool, ptr %kernel, ptr %frame, ptr %operands, i64 %tasks) nounwind {{
    entry:
      %done = getelementptr i64, ptr %pool, i64 {_DONE}
      %busy = getelementptr i64, ptr %pool, i64 {_BUSY}
      %taken = atomicrmw xchg ptr %busy, i64 1 acquire
      %free = icmp eq i64 %taken, 0
      br i1 %free, label %begin, label %alone
    alone:  ; another caller has the pool
      %task = phi i64 [0, %entry], [%following, %alone]
      call void %kernel(ptr %frame, ptr %operands, i64 %task, i64 0)
      %following = add i64 %task, 1
      %remaining = icmp ult i64 %following, %tasks
      br i1 %remaining, label %alone, label %out
    begin:
      %base = load atomic i64, ptr %done monotonic, align 8
      %few = icmp ult i64 %tasks, {threads}
      %team = select i1 %few, i64 %tasks, i64 {threads}
      br label %deal
    deal:  ; the caller's slot comes last, without task 0, which it runs at once
      %above = phi i64 [%team, %begin], [%thread, %dealt]
      %end = phi i64 [%tasks, %begin], [%start, %dealt]
      %thread = sub i64 %above, 1
      %scaled = mul i64 %thread, %tasks
      %start = udiv i64 %scaled, %team
      %caller = icmp eq i64 %thread, 0
      %first = select i1 %caller, i64 1, i64 %start
      %slot = getelementptr [{_WORDS} x i64], ptr %pool, i64 %thread, i64 {_FIRST_SLOT}
      %kernel.at = getelementptr i64, ptr %slot, i64 {_KERNEL}
      %frame.at = getelementptr i64, ptr %slot, i64 {_FRAME}
      %operands.at = getelementptr i64, ptr %slot, i64 {_OPERANDS}
      %state = getelementptr i64, ptr %slot, i64 {_STATE}
      store ptr %kernel, ptr %kernel.at
      store ptr %frame, ptr %frame.at
      store ptr %operands, ptr %operands.at
      %upper = shl i64 %end, 32
      %range = or i64 %upper, %first
      store atomic i64 %range, ptr %slot release, align 8
      %now = load atomic i64, ptr %state monotonic, align 8
      %awake = icmp eq i64 %now, {_AWAKE}
      br i1 %awake, label %dealt, label %rouse
    rouse:
      call void @wake(ptr %slot, ptr %state)
      br label %dealt
    dealt:
      br i1 %caller, label %share, label %deal
    share:
      call void %kernel(ptr %frame, ptr %operands, i64 0, i64 0)
      %own = call i64 @drain(ptr %slot, i64 0, i1 1)
      %mine = add i64 %own, 1
      %theirs = sub i64 %tasks, %mine
      %awaited = add i64 %base, %theirs
      ; With a task each, there is only something to steal if a worker has not turned up.
      %even = icmp eq i64 %tasks, %team
      %delay = select i1 %even, i64 {_SPINS_BEFORE_STEALING}, i64 0
      br label %check
    check:
      %spins = phi i64 [0, %share], [%spun, %wait], [%spun, %rob]
      %goal = phi i64 [%awaited, %share], [%goal, %wait], [%nearer, %rob]
      %spun = add i64 %spins, 1
      %due = icmp eq i64 %spins, %delay
      br i1 %due, label %rob, label %count
    rob:
      %stolen = call i64 @steal(ptr %pool, i64 0)
      %nearer = sub i64 %goal, %stolen
      br label %check
    count:
      %counted = load atomic i64, ptr %done acquire, align 8
      %finished = icmp eq i64 %counted, %goal
      br i1 %finished, label %leave, label %wait
    wait:
      call void @idle(i64 %spins)
      br label %check
    leave:
      store atomic i64 0, ptr %busy release, align 8
      br label %out
    out:
      ret void
    }}"""


class Pool:
    def __init__(self, target: Target) -> None:
        machine = target.triple, target.cpu, target.features
        code = disk.kept("pool", repr(target), lambda: engine.generate(_source(target), *machine))
        self._library = engine.load(code, ["fork"], engine.python_symbols(_IMPORTS))
        self.fork = self._library["fork"]
        self._words = aligned_bytes(8 * (_FIRST_SLOT + target.threads * _WORDS), 128).view(
            np.uint64
        )
        self.address = self._words.ctypes.data
        self._reset()
        # Workers outlive the interpreter's own shutdown, so their code and slots are never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        after_fork(self._reset)

    def _reset(self) -> None:
        allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
        acquire = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
        self._words[:] = 0
        for thread, slot in enumerate(self._words[_FIRST_SLOT:].reshape(-1, _WORDS)[1:], 1):
            acquire(("PyThread_acquire_lock", ctypes.pythonapi))(lock := allocate(), 0)
            slot[[_STATE, _LOCK, _POOL, _THREAD]] = _UNBORN, lock, self.address, thread


@cache
def pool_for(target: Target) -> Pool:
    return Pool(target)
