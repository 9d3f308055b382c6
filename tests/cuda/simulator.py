"""A card without the hardware: the kernels' own IR, run on the CPU over a simulated grid.

Each thread of a block is a coroutine that yields at every barrier. Everything that it loads is
also assembled by NVIDIA's `ptxas`. Memory starts out as NaN and lies between canaries, which are
checked after each launch. Alignment that the IR claims is enforced, as a card would.
"""

import ctypes
import importlib.util
import re
import subprocess
import tempfile
import threading
import weakref
from pathlib import Path

import numpy as np

from tenfold.base import errors
from tenfold.base.allocation import aligned_bytes
from tenfold.compiler.cpu.target import host_target
from tenfold.compiler.cuda.card import PTX_TARGET
from tenfold.compiler.llvm import engine

STACK, CONTEXT, GUARD = 1 << 16, 1 << 13, 256
CAPACITY = 1 << 31

HARNESS = f"""
@thread = internal global i32 0
@block = internal global i32 0
@finished = internal global i32 0
@misaligned = global i32 0
@job = internal global ptr null
@arguments = internal global ptr null
@contexts = internal global ptr null
@scheduler = internal global [{CONTEXT} x i8] zeroinitializer, align 64
declare i32 @getcontext(ptr)
declare void @makecontext(ptr, ptr, i32, ...)
declare i32 @swapcontext(ptr, ptr)

define internal i32 @simulated.tid.x() {{
  %value = load volatile i32, ptr @thread
  ret i32 %value
}}
define internal i32 @simulated.ctaid.x() {{
  %value = load volatile i32, ptr @block
  ret i32 %value
}}
define internal void @simulated.aligned(i64 %address, i64 %alignment) {{
  %rest = urem i64 %address, %alignment
  %low = trunc i64 %rest to i32
  %before = load i32, ptr @misaligned
  %after = or i32 %before, %low
  store i32 %after, ptr @misaligned
  ret void
}}
define internal ptr @context(i32 %thread) {{
  %all = load ptr, ptr @contexts
  %own = getelementptr [{CONTEXT + STACK} x i8], ptr %all, i32 %thread
  ret ptr %own
}}
define internal void @simulated.barrier() {{
  %thread = load volatile i32, ptr @thread
  %own = call ptr @context(i32 %thread)
  call i32 @swapcontext(ptr %own, ptr @scheduler)
  ret void
}}
define internal void @start() {{
  %job = load ptr, ptr @job
  %arguments = load ptr, ptr @arguments
  call void %job(ptr %arguments)
  atomicrmw add ptr @finished, i32 1 monotonic
  ret void
}}

; Threads take turns from the last to the first. Returns how many ended in the round that some did.
define i32 @run_block(ptr %job, ptr %arguments, ptr %contexts,
                      i32 %block, i32 %threads, i32 %waits) {{
entry:
  store ptr %job, ptr @job
  store ptr %arguments, ptr @arguments
  store ptr %contexts, ptr @contexts
  store i32 %block, ptr @block
  store i32 0, ptr @finished
  %plain = icmp eq i32 %waits, 0
  br i1 %plain, label %straight, label %create
straight:
  %above = phi i32 [%threads, %entry], [%at, %straight]
  %at = sub i32 %above, 1
  store volatile i32 %at, ptr @thread
  call void @start()
  %last = icmp eq i32 %at, 0
  br i1 %last, label %out, label %straight
create:
  %new = phi i32 [0, %entry], [%next, %create]
  %own = call ptr @context(i32 %new)
  call i32 @getcontext(ptr %own)
  %link = getelementptr i8, ptr %own, i64 8
  %stack.at = getelementptr i8, ptr %own, i64 16
  %size.at = getelementptr i8, ptr %own, i64 32
  %stack = getelementptr i8, ptr %own, i64 {CONTEXT}
  store ptr @scheduler, ptr %link
  store ptr %stack, ptr %stack.at
  store i64 {STACK}, ptr %size.at
  call void (ptr, ptr, i32, ...) @makecontext(ptr %own, ptr @start, i32 0)
  %next = add i32 %new, 1
  %more = icmp ult i32 %next, %threads
  br i1 %more, label %create, label %turn
turn:
  %before = phi i32 [%threads, %create], [%now, %turn], [%threads, %round]
  %now = sub i32 %before, 1
  store volatile i32 %now, ptr @thread
  %resumed = call ptr @context(i32 %now)
  call i32 @swapcontext(ptr @scheduler, ptr %resumed)
  %end = icmp eq i32 %now, 0
  br i1 %end, label %round, label %turn
round:
  %ended = load volatile i32, ptr @finished
  %none = icmp eq i32 %ended, 0
  br i1 %none, label %turn, label %out
out:
  %count = load volatile i32, ptr @finished
  ret i32 %count
}}
"""

KERNEL = re.compile(r"define ptx_kernel void @(\w+)\((.*?)\) convergent[^{]*\{(.*?)\n\}", re.DOTALL)
VECTOR_ACCESS = re.compile(
    r"^.*(?:load|store) <.*(ptr addrspace\(\d\) [%@]\w+), align (\d+).*$", re.MULTILINE
)


def ptxas():
    for folder in importlib.util.find_spec("nvidia").submodule_search_locations:
        for path in Path(folder).glob("*/bin/ptxas"):
            return path
    return "ptxas"


def assemble_for_card(text, architecture="sm_90"):
    """What ptxas says of each kernel's registers and spills."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "module.ptx")
        source.write_text(engine.generate(text, *PTX_TARGET, assembly=True))
        command = [
            ptxas(),
            "-v",
            f"-arch={architecture}",
            source,
            "-o",
            source.with_suffix(".cubin"),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


def _for_host(text):
    def checked(access):
        name = f"%address{access.start()}"
        check = f"call void @simulated.aligned(i64 {name}, i64 {access[2]})"
        return f"{name} = ptrtoint {access[1]} to i64\n{check}\n{access[0]}"

    def with_trampoline(kernel):
        name, params, body = kernel.groups()
        loads = "".join(
            f"%at{n} = getelementptr i64, ptr %arguments, i64 {n}\n"
            f"%buffer{n} = load ptr addrspace(1), ptr %at{n}\n"
            for n in range(params.count("%"))
        )
        return f"define void @{name}(ptr %arguments) {{\n{loads}br label %entry\n{body}\n}}"

    text = KERNEL.sub(with_trampoline, VECTOR_ACCESS.sub(checked, text))
    text = re.sub(r"^declare .*@llvm\.nvvm.*$", "", text, flags=re.MULTILINE)
    text = text.replace("llvm.nvvm.read.ptx.sreg", "simulated")
    return HARNESS + text.replace("llvm.nvvm.barrier0", "simulated.barrier")


class Memory:
    def __init__(self, nbytes):
        self.nbytes = nbytes
        self.block = aligned_bytes(nbytes + 2 * GUARD, GUARD)
        self.block[:] = 0xFF
        self.ptr = self.block.ctypes.data + GUARD

    def is_intact(self):
        return (self.block[:GUARD] == 0xFF).all() and (self.block[-GUARD:] == 0xFF).all()


class SimulatedCard:
    def __init__(self):
        self.lock = threading.RLock()
        self.peak_bytes = 0
        self.launches = self.replays = 0
        self._live = weakref.WeakSet()
        self._recording = None
        self._contexts = np.empty(1024 * (CONTEXT + STACK), np.uint8)

    def activate(self):
        pass

    def details(self):
        return {"device_name": "Simulator", "compute_capability": (9, 0)}

    def allocate(self, nbytes):
        if nbytes > CAPACITY:
            raise errors.ResourceExhaustedError.of(
                f"out of GPU memory: cannot allocate {nbytes:,} bytes"
            )
        self._live.add(memory := Memory(nbytes))
        self.peak_bytes = max(self.peak_bytes, self.used_bytes())
        return memory

    def used_bytes(self):
        return sum(memory.nbytes for memory in self._live)

    def copy(self, target, source, nbytes):
        assert self._recording is None, "a copy cannot be part of a graph"
        ctypes.memmove(target, source, nbytes)

    def assemble(self, text):
        assemble_for_card(text)
        return text.encode()

    def load(self, image):
        text, target = image.decode(), host_target()
        waits = {name: "barrier" in body for name, _, body in KERNEL.findall(text)}
        code = engine.generate(_for_host(text), target.triple, target.cpu, target.features)
        library = engine.load(code, ["run_block", "misaligned", *waits], {})
        return lambda name: (library, name, waits[name])

    def _do(self, action):
        action() if self._recording is None else self._recording.append(action)

    def launch(self, kernel, blocks, threads, addresses):
        library, name, waits = kernel
        assert 0 < threads <= 1024 and 0 < blocks < 2**31 and len(addresses) <= 512
        arguments = np.array(addresses, np.uint64)
        kind = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3, *[ctypes.c_int] * 3)

        def run():
            self.launches += 1
            run_block, job = kind(library["run_block"]), library[name]
            pointers = arguments.ctypes.data, self._contexts.ctypes.data
            for block in reversed(range(blocks)):
                ended = run_block(job, *pointers, block, threads, waits)
                assert ended == threads, "only some threads of a block reached a barrier"
            assert not ctypes.c_int.from_address(library["misaligned"]).value
            touched = [m for m in self._live if any(0 <= a - m.ptr <= m.nbytes for a in addresses)]
            assert all(memory.is_intact() for memory in touched)

        self._do(run)

    def capture(self, issue):
        self._recording = actions = []
        issue()
        self._recording = None

        def replay():
            self.replays += 1
            for action in actions:
                action()

        return replay

    def multiply(self, dtype, precision, sizes, flips, addresses):
        batch, rows, columns, depth = sizes

        def matrices(address, dtype, *shape):
            memory = (ctypes.c_char * (batch * shape[0] * shape[1] * dtype.itemsize)).from_address(
                address
            )
            return np.frombuffer(memory, dtype).reshape(batch, *shape)

        def operand(address, flipped, *shape):
            x = (
                matrices(address, dtype, *shape[::-1]).mT
                if flipped
                else matrices(address, dtype, *shape)
            )
            return (x.astype(np.uint32) << 16).view(np.float32) if dtype == np.uint16 else x

        def run():
            self.launches += 1
            a, b = (
                operand(addresses[0], flips[0], rows, depth),
                operand(addresses[1], flips[1], depth, columns),
            )
            np.matmul(a, b, out=matrices(addresses[2], a.dtype, rows, columns))

        self._do(run)
