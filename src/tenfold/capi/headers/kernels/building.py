"""Registering a kernel."""

from __future__ import annotations

from tenfold.base import protos
from tenfold.base.dtypes import DType
from tenfold.capi.buffers import parse
from tenfold.capi.headers.kernels import header
from tenfold.capi.native import Pointer, encoded, refuse
from tenfold.capi.plugins.kernels import Kernel
from tenfold.runtime.kernels import add_kernel

header.deleter("void TF_DeleteKernelBuilder(TF_KernelBuilder* kernel)")


def _declare_builder(kind: str, more: str) -> None:
    @header(f"""TF_KernelBuilder* TF_New{kind}KernelBuilder(const char* op, const char* device_type,
        void* (*create)(TF_OpKernelConstruction*),
        void (*compute)(void*, TF_OpKernelContext*{more}), void (*destroy)(void*))""")
    def new_builder(
        op: str, device_type: str, create: Pointer, compute: Pointer, destroy: Pointer
    ) -> Kernel:
        definition = protos.KernelDef(op=op, device_type=device_type)
        return Kernel(definition, create, compute, destroy, is_async=bool(kind))


_declare_builder("", "")
_declare_builder("Async", ", TF_AsyncOpKernelDoneCallback*")


@header("""void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder* kernel, const char* name,
    TF_DataType type, TF_Status* status)""")
def constrain(kernel: Kernel, name: str, type: DType) -> None:
    kernel.definition.constraint.add(name=name).allowed_values.list.type.append(
        type.as_datatype_enum
    )


@header("void TF_KernelBuilder_HostMemory(TF_KernelBuilder* kernel, const char* argument)")
def keep_on_host(kernel: Kernel, argument: str) -> None:
    kernel.definition.host_memory_arg.append(argument)


@header("void TF_KernelBuilder_Priority(TF_KernelBuilder* kernel, int32_t priority)")
def set_priority(kernel: Kernel, priority: int) -> None:
    kernel.definition.priority = priority


@header("void TF_KernelBuilder_Label(TF_KernelBuilder* kernel, const char* label)")
def set_label(kernel: Kernel, label: str) -> None:
    kernel.definition.label = label


@header(
    "void TF_RegisterKernelBuilder(const char* name, TF_KernelBuilder* kernel, TF_Status* status)",
    consumes="kernel",
)
def register(kernel: Kernel) -> None:
    if not kernel.compute:
        raise refuse(f"the kernel for {kernel.definition.op} has no function to compute")
    add_kernel(kernel)


@header(
    """void TF_RegisterKernelBuilderWithKernelDef(const char* definition, const char* name,
    TF_KernelBuilder* kernel, TF_Status* status)""",
    consumes="kernel",
)
def register_defined(definition: str, kernel: Kernel) -> None:
    kernel.definition = parse(encoded(definition), protos.KernelDef)
    register(kernel)
