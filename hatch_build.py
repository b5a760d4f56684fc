"""Compiles the modules that `crawler/compiled.py` lists. Without a C compiler, it does nothing."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

compiled = SimpleNamespace(**run_path(str(Path(__file__).parent / "crawler" / "compiled.py")))

# The libraries are not installed while a wheel is built, so their types count as unknown.
SETUP = f"""
from mypyc.build import mypycify
from setuptools import setup

options = ["--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]
modules = mypycify(options + {compiled.SOURCES}, group_name={compiled.GROUP!r}, debug_level="0")
setup(name="compiled", packages=[], ext_modules=modules)
"""


def can_compile() -> bool:
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()[0]
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    return compiled.is_wanted() and has_headers and bool(shutil.which(compiler))


def compile_into(folder: Path) -> None:
    shutil.rmtree(folder.parent, ignore_errors=True)
    with TemporaryDirectory() as scratch:
        shutil.copytree(compiled.ROOT / "crawler", Path(scratch, "crawler"))
        Path(scratch, "setup.py").write_text(SETUP)
        command = [sys.executable, "setup.py", "--quiet", "build_ext", "--build-lib", "built"]
        subprocess.run(command, cwd=scratch, check=True)
        shutil.copytree(Path(scratch, "built"), folder)


class CompileHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return ["mypy>=2.5,<2.6", "setuptools"] if can_compile() else []

    def initialize(self, version: str, build_data: dict) -> None:
        folder = compiled.folder()
        if not can_compile():
            return
        try:
            if not folder.exists():
                compile_into(folder)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"Quaero stays pure Python, as compiling failed: {error}")
            return
        if version != "editable":
            build_data["force_include"][str(folder)] = str(folder.relative_to(compiled.ROOT))
            build_data.update(pure_python=False, infer_tag=True)
