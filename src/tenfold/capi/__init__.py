"""TensorFlow's C library: it converts arguments and owns lifetimes, and the runtime does the rest.

Each module under `headers/` declares one C header. The headers, the exports, the conversions and
the list of what is unimplemented all follow from those declarations.

**A function** is a prototype and a body:

    header = Header("ops.h", includes="c_api.h")
    header.handles("TF_Thing")  # an opaque type

    @header("TF_Thing* TF_NewThing(const char* name, const int64_t* dims, int n, TF_Status* s)")
    def new_thing(name: str, dims: list[int]) -> Thing: ...

    header.deleter("void TF_DeleteThing(TF_Thing* thing)")
    header.unimplemented("void TF_Tune(TF_Thing*, TF_Status*); int TF_Rank(TF_Thing*);")

`header.family` declares prototypes that differ only in parts.

The body names the C parameters that it wants, and its annotations say how they arrive:

| C | annotation | the body gets |
|---|---|---|
| a handle | its class, or `Handle` | the object, or the handle itself |
| `const char*` | `str` | the text |
| a pointer, then a count | `bytes`, `list[X]` | a copy; the count is the next integer parameter |
| `TF_Buffer*` | `bytes` | its contents |
| `TF_DataType`, `TF_Output` | `DType`, `SymbolicTensor` | see `calls.READERS` |
| anything else | `int`, `float`, `bool`, `Pointer` | the number, or cffi's pointer or struct |

With `| None`, a null pointer or a negative count arrives as None; without, it is refused. A result
whose C type is a handle is given to the caller (`own`), unless it is annotated `Handle`. A `str`
lasts as long as the first handle among the parameters. See `calls.WRITERS` for the others.

**Errors** are exceptions. A `TF_Status*` that the body does not name is set to OK or to the error,
and the result is then zero, or `failed=`. With no status the error is logged. To call C with a
status, write `status.call(callback, *arguments)`.

**Handles** are numbers that `handles.objects` maps to objects, also in structs, arrays and the
parameters of callbacks. `own` makes one and `release` ends it; `consumes="name"` ends a parameter's
before the body runs. `lend` gives one that ends with another, and `borrowed` one for a callback.

**A struct**, enum, typedef or macro is `header.declare("C text")`; make one with `ffi.new`. The few
functions that must be C are `header.glue(prototype, statements)`, which Python calls as `lib.NAME`.
A name that does not start with TF is private to the library, as is the C in `header.private`.

**A test** is a `TEST(name) {...}` in a file of `tests/capi/programs/`, which runs on this library
and on TensorFlow's. `tests/capi/clients.py` builds and runs those that need plugins or arguments.
`make docs` lists the unimplemented functions in docs/c-api.md.
"""
