"""`tf.compat.v1.gfile`: the same functions under their old names."""

from tenfold.api.compat.v1 import aliases as _aliases

_TABLE = {
    **dict.fromkeys(("FastGFile", "GFile", "Open"), "GFile"),
    "Copy": "copy oldpath>src newpath>dst overwrite",
    "DeleteRecursively": "rmtree dirname>path",
    "Exists": "exists filename>path",
    "Glob": "glob filename>pattern",
    "IsDirectory": "isdir dirname>path",
    "ListDirectory": "listdir dirname>path",
    "MakeDirs": "makedirs dirname>path",
    "MkDir": "mkdir dirname>path",
    "Remove": "remove filename>path",
    "Rename": "rename oldname>src newname>dst overwrite",
    "Stat": "stat filename>path",
    "Walk": "walk top in_order>topdown",
}
__getattr__, __dir__ = _aliases.namespace(
    globals(), {name: f"io.gfile.{entry}" for name, entry in _TABLE.items()}
)
