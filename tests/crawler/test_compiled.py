import os
import shutil
import subprocess
import sys

import pytest

from crawler import compiled

CODE = """
from crawler.extract import extract
from crawler.extract.markdown import writer
print(extract(b"<p>A <b>bold</b> word", "", "text/html").markdown, writer.__file__[-3:])
"""


@pytest.fixture
def checkout(tmp_path):
    if not compiled.folder().exists():
        pytest.skip("needs an install that was compiled")
    shutil.copytree(compiled.ROOT / "crawler", tmp_path / "crawler")
    return tmp_path


def output_in(checkout, pure=""):
    env = os.environ | {"QUAERO_PURE_PYTHON": pure}
    return subprocess.check_output([sys.executable, "-c", CODE], cwd=checkout, env=env, text=True)


def test_the_compiled_modules_are_used_unless_turned_off(checkout):
    assert output_in(checkout) == "A **bold** word .so\n"
    assert output_in(checkout, pure="1") == "A **bold** word .py\n"


def test_an_edit_to_one_of_them_takes_effect_at_once(checkout):
    source = checkout / "crawler/extract/markdown/writer.py"
    source.write_text(source.read_text().replace('("b", "strong"), STRONG', '("b",), STRUCK'))

    assert output_in(checkout) == "A ~~bold~~ word .py\n"
