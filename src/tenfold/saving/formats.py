"""Recognizes what people mistake for a model that we can load, and says what to do with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tenfold.base import errors
from tenfold.storage.bundle import files_beside
from tenfold.storage.filesystems import file_system, uris

_HEAD_SIZE = 512
_KERAS = (
    "is a Keras {} file, not a SavedModel. Read it with tf.keras.models.load_model(PATH), whose "
    "export(FOLDER) converts it, or pass it to `tenfold run`"
)
_ARCHIVE = "is an archive. Unpack it, and pass the folder that holds saved_model.pb"
_LFS = "is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository"
_TFLITE = (
    "is a TensorFlow Lite model. Run it with LiteRT, or pass the SavedModel that it was "
    "converted from"
)
_ONNX = "is an ONNX model. Run it with ONNX Runtime, or pass the SavedModel that it was made from"

# The offset of a file's first telling bytes, those bytes, and what they tell.
_MAGIC = [
    (0, b"version https://git-lfs.", _LFS),
    (0, b"\x89HDF\r\n\x1a\n", _KERAS.format("HDF5")),
    (4, b"TFL3", _TFLITE),
    (0, b"PK\x03\x04", _ARCHIVE),
    (0, b"\x1f\x8b\x08", _ARCHIVE),
    (0, b"BZh", _ARCHIVE),
    (0, b"\xfd7zXZ\x00", _ARCHIVE),
    (0, b"\x28\xb5\x2f\xfd", _ARCHIVE),
    (0, b"7z\xbc\xaf\x27\x1c", _ARCHIVE),
    (257, b"ustar", _ARCHIVE),
]
_SUFFIXES = {
    ".keras": _KERAS.format(".keras"),
    ".h5": _KERAS.format("HDF5"),
    ".hdf5": _KERAS.format("HDF5"),
    ".tflite": _TFLITE,
    ".onnx": _ONNX,
}
GRAPH_FILES = ("saved_model.pb", "saved_model.pbtxt")


def graph_file(directory: str) -> str | None:
    """The file that makes `directory` a SavedModel."""
    paths = [uris.join(directory, name) for name in GRAPH_FILES]
    return next(filter(file_system(directory).is_file, paths), None)


def _by_content(path: str) -> str | None:
    try:
        with file_system(path).open(path) as stream:
            head = stream.read(_HEAD_SIZE)
    except errors.OpError:
        return None
    return next((what for offset, magic, what in _MAGIC if head.startswith(magic, offset)), None)


def is_pointer(path: str) -> bool:
    return _by_content(path) == _LFS


def _verdict(path: str) -> str | None:
    by_content = _by_content(path)
    by_name = _SUFFIXES.get(os.path.splitext(path)[1].lower())
    # A .keras file is a zip archive too.
    return by_name if by_name and by_content in (None, _ARCHIVE) else by_content


def is_keras_file(path: str) -> bool:
    return _verdict(path) in (_SUFFIXES[".keras"], _SUFFIXES[".h5"])


def diagnose_file(path: str) -> str | None:
    """A message, if the file is of a kind that is known not to be ours."""
    return (verdict := _verdict(path)) and f"{path} {verdict}."


def diagnose_folder(directory: str) -> str:
    """Why a path is no SavedModel's folder."""
    files = file_system(directory)
    if not files.exists(directory):
        return f"{directory} does not exist."
    if not files.is_dir(directory):
        if os.path.basename(directory) in GRAPH_FILES:
            advice = f"Pass the folder that holds it, {uris.parent(directory) or '.'}"
        else:
            advice = "A frozen graph is read with tf.graph_util.import_graph_def or `tenfold run`"
        return diagnose_file(directory) or f"{directory} is a file, not a folder. {advice}."
    # Shorter names first, so that version 10 follows version 9.
    names = sorted(files.children(directory), key=lambda name: (len(name), name))
    paths = [uris.join(directory, name) for name in names]
    lacks = f"{directory} holds no saved_model.pb or saved_model.pbtxt"
    if models := [path for path in paths if graph_file(path)]:
        listed = ", ".join(map(os.path.basename, models))
        return f"{lacks}, but folders in it do ({listed}). Pass one of them, such as {models[-1]}."
    if graphs := [path for path in paths if path.endswith((".pb", ".pbtxt", ".meta"))]:
        return f"{lacks}. If {graphs[-1]} is the model, pass that file to `tenfold run`."
    named = [path for path in paths if path.lower().endswith(tuple(_SUFFIXES))]
    return " ".join([f"{lacks}.", *filter(None, map(diagnose_file, named[:1]))])


@contextmanager
def explaining_pointers(prefix: str) -> Iterator[None]:
    """Where a checkpoint seems damaged because Git LFS never fetched it, says that instead."""
    try:
        yield
    except errors.DataLossError:
        for path in files_beside(prefix):
            if _by_content(path) == _LFS:
                raise errors.DataLossError.of(str(diagnose_file(path))) from None
        raise
