"""Imports a crawl's hottest modules as mypyc compiled them, where an install had a C compiler.

They lie in a folder that is named after their source. So after an edit, Python runs the source
until the next install compiles it again. `hatch_build.py` does the compiling.
"""

import hashlib
import os
import sys
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path

_NAMES = {
    "extract.html": "anchors boilerplate code links metadata tables tree",
    "extract.markdown": "blocks escaping inline writer",
    "search": "entries passages words",
}
MODULES = [f"crawler.{part}.{name}" for part, names in _NAMES.items() for name in names.split()]
SOURCES = [f"{module.replace('.', '/')}.py" for module in MODULES]
# mypyc puts the code of all modules into one library, which it names after this.
GROUP = "crawler.native"
ROOT = Path(__file__).parent.parent


def is_wanted() -> bool:
    return not os.environ.get("QUAERO_PURE_PYTHON")


@cache
def folder() -> Path:
    digest = hashlib.sha256(EXTENSION_SUFFIXES[0].encode())
    for source in SOURCES:
        digest.update((ROOT / source).read_bytes())
    return ROOT / "crawler" / "_compiled" / digest.hexdigest()[:16]


class _Finder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in MODULES and not name.startswith(GROUP):
            return None
        return PathFinder.find_spec(name, [str(folder().joinpath(*name.split(".")[:-1]))])


def use() -> None:
    if is_wanted():
        sys.meta_path.insert(0, _Finder())
