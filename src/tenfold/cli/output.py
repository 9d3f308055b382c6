"""The files that commands write, which appear whole or not at all."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from tenfold.base import errors
from tenfold.storage.filesystems import file_system, uris


@contextmanager
def scratch_for(path: str | None) -> Iterator[Callable[[], IO[bytes]]]:
    """Makes files with no name, which even a kill cannot leave behind, beside a local output."""
    folder = path and uris.local_path(uris.parent(uris.canonical(path)))
    with ExitStack() as stack:

        def scratch() -> IO[bytes]:
            try:
                return stack.enter_context(tempfile.TemporaryFile(dir=folder))
            except OSError as error:
                raise OSError(f"cannot write {path}: {error.strerror}") from None

        scratch()  # so that a folder that is absent fails before the work
        yield scratch


def replace_file(path: str, fill: Callable[[IO[bytes]], object]) -> None:
    """Replaces the file in one step, so that a failure leaves the earlier one as it was."""
    target = uris.canonical(path)
    try:
        with file_system(target).replacing(target) as stream:
            fill(stream)
    except errors.OpError as error:
        raise OSError(f"cannot write {error.message.replace(target, path)}") from None
