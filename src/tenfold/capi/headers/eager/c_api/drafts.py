"""A small op is noted down in C, and enters Python only to run.

Entering Python for each of its calls would alone take half of TensorFlow's time for the op. There
is one draft. It holds a registered op with numbers for attributes and up to two inputs. Anything
else that is asked of it first hands it over: Python replays it, and it becomes a `COp`.

The deletion of a small result does not enter Python either, but waits for the next op to do so.
"""

from __future__ import annotations

import struct
from collections.abc import Hashable
from typing import Any

from numpy import ndarray

from tenfold.base import errors
from tenfold.capi.handles import Handle, next_handle, objects, own
from tenfold.capi.headers.c_api.building import NUMBERS
from tenfold.capi.headers.eager.c_api import header
from tenfold.capi.headers.eager.c_api.ops import COp
from tenfold.capi.native import Pointer, ffi
from tenfold.core import registry
from tenfold.core.tensor import EagerTensor
from tenfold.runtime.contexts.context import Context

_HEAD, _NOTE = struct.Struct("Q31sx"), struct.Struct("30sBB8s")
_FORMATS = {"Int": "q", "Float": "f", "Bool": "B", "Type": "i"}
_RECIPE = "const char* recipe, int size, TFE_TensorHandle* x, TFE_TensorHandle* y"
_MAX_READY = 4096
_SMALL_BYTES = 1 << 16
_MAY_LINGER = 8  # a bit that other handles do not have
# By the recipe and the inputs' dtypes and shapes: the context, the code, and the result's dtype
# and that bit.
_ready: dict[Hashable, Any] = {}

header.private("""
    /* Only the thread that has the op touches the draft, but any may delete one of its inputs. */
    static struct {
      _Atomic(TFE_Op*) op;
      _Atomic(TFE_TensorHandle*) inputs[2]; /* the lowest bit says that its deletion is due */
      _Atomic(TFE_TensorHandle*) lingering;
      int note_count;
      struct {
        TFE_Context* context;
        char name[31], input_count;
        struct { char name[30], kind, inputs_before, value[8]; } notes[8];
      } recipe;
    } draft;

    #define IS_DRAFT(handle) ((handle) && (handle) == draft.op)
    #define SET_OK(status) ((status) ? *(int*)(status) = TF_OK : 0)
    #define RECIPE (char*)&draft.recipe, (char*)(draft.recipe.notes + draft.note_count) \\
        - (char*)&draft.recipe, draft.inputs[0] & ~1ul, draft.inputs[1] & ~1ul
""")
header.deleter("void tenfold_delete_tensor_handle(TFE_TensorHandle* tensor)")
header.glue(
    "void TFE_DeleteTensorHandle(TFE_TensorHandle* tensor)",
    f"""
    for (int i = 0; tensor && i < 2; i++) {{
      TFE_TensorHandle* same = draft.inputs[i];
      if (same == tensor && atomic_compare_exchange_strong(draft.inputs + i, &same, same | 1))
        return;
    }}
    if (tensor & {_MAY_LINGER}) tensor = atomic_exchange(&draft.lingering, tensor);
    if (tensor) tenfold_delete_tensor_handle(tensor);
    """,
)
header.glue(
    "void tenfold_clear_draft(bool ends)",
    """
    TFE_TensorHandle* x = draft.inputs[0] ? atomic_exchange(draft.inputs, 0) : 0;
    TFE_TensorHandle* y = draft.inputs[1] ? atomic_exchange(draft.inputs + 1, 0) : 0;
    draft.recipe.input_count = 0;
    if (ends) draft.op = 0;
    if (x & 1) TFE_DeleteTensorHandle(x - 1);
    if (y & 1) TFE_DeleteTensorHandle(y - 1);
    """,
)
header.glue(
    "void tenfold_hand_over(TFE_Op* op)",
    "if (IS_DRAFT(op)) tenfold_adopt(op, RECIPE), tenfold_clear_draft(true);",
)
header.glue(
    "TFE_Op* TFE_NewOp(TFE_Context* context, const char* name, TF_Status* status)",
    """
    static _Atomic(TFE_Op*) next = 1ul << 45; /* beyond the handles that Python gives */
    static char known[512][31];
    TFE_Op* none = 0;
    TFE_Op* op = next += 16;
    size_t size = 0, hash = 0;
    while (name && name[size]) hash = hash * 31 + name[size++];
    if (context && size && size < 31 && atomic_compare_exchange_strong(&draft.op, &none, op)) {
      if (!strcmp(known[hash % 512], name) || tenfold_is_op(context, name)) {
        memcpy(known[hash % 512], strncpy(draft.recipe.name, name, 31), 31);
        draft.recipe.context = context, draft.note_count = 0;
        return SET_OK(status), op;
      }
      draft.op = 0;
    }
    return tenfold_new_op(context, name, status);
    """,
)
header.glue(
    "void TFE_DeleteOp(TFE_Op* op)",
    "IS_DRAFT(op) ? tenfold_clear_draft(true) : tenfold_delete_op(op);",
)
header.glue(
    "void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status)",
    """
    if (!IS_DRAFT(op) || !input || draft.recipe.input_count == 2)
      return tenfold_add_input(op, input, status);
    draft.inputs[draft.recipe.input_count++] = input, SET_OK(status);
    """,
)
for _number, (_kind, (_c_type, _)) in enumerate(NUMBERS.items()):
    header.glue(
        f"void TFE_OpSetAttr{_kind}(TFE_Op* op, const char* name, {_c_type} value)",
        f"""
        if (!IS_DRAFT(op) || !name || strlen(name) >= 30 || draft.note_count == 8)
          return tenfold_set_{_kind}(op, name, value);
        __auto_type note = draft.recipe.notes + draft.note_count++;
        strncpy(note->name, name, 30);
        note->kind = {_number}, note->inputs_before = draft.recipe.input_count;
        memcpy(memset(note->value, 0, 8), &value, sizeof value);
        """,
    )
header.glue(
    "void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* count, TF_Status* status)",
    """
    bool fits = IS_DRAFT(op) && draft.recipe.input_count && results && count && *count > 0;
    TFE_TensorHandle* result = 0;
    if (fits) result = tenfold_run_draft(RECIPE, atomic_exchange(&draft.lingering, 0));
    if (!result) return tenfold_execute(op, results, count, status);
    *results = result, *count = 1;
    tenfold_clear_draft(false);
    SET_OK(status);
    """,
)


def _unpadded(text: bytes) -> str:
    return text.rstrip(b"\0").decode(errors="surrogateescape")


def _replayed(recipe: bytes, inputs: list[EagerTensor]) -> COp:
    context, type = _HEAD.unpack_from(recipe)
    op = COp(_unpadded(type), objects[context])
    for name, number, inputs_before, data in _NOTE.iter_unpack(recipe[_HEAD.size :]):
        for tensor in inputs[len(op.inputs) : inputs_before]:
            op.add_input(tensor)
        kind = list(NUMBERS)[number]
        op.set_later(_unpadded(name), struct.unpack_from(_FORMATS[kind], data)[0], kind)
    for tensor in inputs[len(op.inputs) :]:
        op.add_input(tensor)
    return op


@header("bool tenfold_is_op(TFE_Context* context, const char* name)")
def is_op(context: Context, name: str) -> bool:
    # Searching every family for a function's name would take milliseconds.
    return name not in context.functions and registry.find(name) is not None


@header(f"void tenfold_adopt(TFE_Op* op, {_RECIPE})")
def adopt(op: Handle, recipe: Pointer, size: int, x: Handle, y: Handle) -> None:
    inputs = [objects[each] for each in (x, y) if each in objects]
    objects[op] = made = _replayed(ffi.unpack(recipe, size), inputs)
    if len(inputs) != bool(x) + bool(y):
        made.refused = errors.InvalidArgumentError.of(f"an input of {made.type} was deleted")


def forget() -> None:
    _ready.clear()


def _first_run(key: Any, inputs: list[EagerTensor]) -> Handle:
    op, values = _replayed(key[0], inputs), [tensor._value for tensor in inputs]
    if len(_ready) >= _MAX_READY:
        forget()
    _ready[key] = None
    if op.refused or op.op is None or op.op.stateful or (found := op.plain_kernel()) is None:
        return 0
    kernel, types = found
    if len(types) != 1:
        return 0
    (result,) = kernel(*values)
    code = kernel.code_for(*values) if hasattr(kernel, "code_for") else None
    # A view may be of memory whose owner is waiting to have it back.
    is_own = code and result.base is None and id(result) not in map(id, values)
    bit = _MAY_LINGER if is_own and result.nbytes <= _SMALL_BYTES else 0
    _ready[key] = op.context, code or kernel, types[0], bit
    return own(EagerTensor(result, types[0]))


@header(f"TFE_TensorHandle* tenfold_run_draft({_RECIPE}, TFE_TensorHandle* deleted)")
def run_draft(recipe: Pointer, size: int, x: Handle, y: Handle, deleted: Handle) -> Handle:
    """NULL sends the op the long way, which also reports errors. It has no state to run twice."""
    try:
        objects.pop(deleted, None)  # nothing is kept or lent by a tensor's handle
        first, second = objects[x], objects[y or x]
        a, b = first._value, second._value
        if type(a) is type(b) is ndarray:
            one, other = first.dtype.as_datatype_enum, second.dtype.as_datatype_enum
            key = ffi.unpack(recipe, size), one, other, a.shape, b.shape
            if found := _ready.get(key):
                context, code, dtype, bit = found
                if context.is_usual and (values := code(a, b) if y else code(a)):
                    objects[handle := next_handle() + bit] = EagerTensor(values[0], dtype)
                    return handle
            elif key not in _ready:
                return _first_run(key, [first, second] if y else [first])
    except Exception:
        return 0
    return 0
