"""LLVM itself: from IR to object code or assembly, and from object code to addresses."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

_METH_FASTCALL = 0x80
_libraries = itertools.count()


@cache
def binding() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@cache
def _machine(triple: str, cpu: str, features: str) -> Any:
    if triple != binding().get_process_triple():  # the others take ten megabytes
        binding().initialize_all_targets()
        binding().initialize_all_asmprinters()
    target = binding().Target.from_triple(triple)
    relocation = "default" if triple.startswith("nvptx") else "pic"
    return target.create_target_machine(cpu, features, opt=2, reloc=relocation, codemodel="small")


def generate(
    text: str, triple: str, cpu: str, features: str, assembly: bool = False, optimize: bool = False
) -> Any:
    """Object code as bytes, or assembly as text. Each `optimize` leaks about 55 kB."""
    llvm, machine = binding(), _machine(triple, cpu, features)
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = triple, str(machine.target_data)
        module.verify()
        if optimize:
            builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
            builder.getModulePassManager().run(module, builder)
        return machine.emit_assembly(module) if assembly else machine.emit_object(module)


@cache
def _jit() -> Any:
    """LLVM's older linker maps each section apart, and aborts if they land over 2 GB apart."""
    return binding().create_lljit_compiler(use_jit_link=True)


def python_symbols(names: Iterable[str]) -> dict[str, int]:
    return {name: ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value or 0 for name in names}


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def builtin(library: Mapping[str, int], name: str) -> Callable[..., int]:
    """An entry point as a Python function, which keeps its code alive."""
    definition = _MethodDef(name.encode(), library[name], _METH_FASTCALL, None)
    kind = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    make = kind(("PyCFunction_NewEx", ctypes.pythonapi))
    return make(ctypes.addressof(definition), (library, definition), None)


def load(code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> Mapping[str, int]:
    """The exported addresses. The code is freed with the mapping, so keep that while it may run."""
    builder = binding().JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    return builder.link(_jit(), f"tenfold{next(_libraries)}")
