"""tf_buffer.h"""

from __future__ import annotations

from tenfold.capi.buffers import buffer_of, delete_buffer, new_buffer
from tenfold.capi.declarations import Header
from tenfold.capi.native import (
    Pointer,
)

header = Header("tf_buffer.h", includes="c_api_macros.h")
header.declare("""
    typedef struct TF_Buffer {
      const void* data;
      size_t length;
      void (*data_deallocator)(void* data, size_t length);
    } TF_Buffer;
""")
header.glue("void tenfold_free_data(void* data, size_t length)", "free(data);")


header("TF_Buffer* TF_NewBuffer(void)")(new_buffer)
header("TF_Buffer* TF_NewBufferFromString(const void* value, size_t length)")(buffer_of)
header("void TF_DeleteBuffer(TF_Buffer* buffer)")(delete_buffer)


@header("TF_Buffer TF_GetBuffer(TF_Buffer* buffer)")
def get_buffer(buffer: Pointer) -> Pointer:
    return buffer[0]
