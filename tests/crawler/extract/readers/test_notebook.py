import json

import pytest

from crawler.extract import Unreadable
from tests.support.files import read

OUTPUTS = [
    {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[32mdone\x1b[0m\n"]},
    {"data": {"image/png": "AAAA", "text/plain": ["<Figure size 640x480 with 1 Axes>"]}},
    {"data": {"text/html": "<b>3</b>", "text/plain": "3"}},
    {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": ["long"]},
]
NOTEBOOK = json.dumps({
    "cells": [
        {"cell_type": "markdown", "source": ["# Tides\n", "![A plot](data:image/png;base64,AA)"]},
        {"cell_type": "markdown", "source": "[Next](b.ipynb)\n```\nleft open"},
        {"cell_type": "code", "source": ["# Plot\n", "show('```')"], "outputs": OUTPUTS},
        {"cell_type": "code", "source": [], "outputs": []},
    ],
    "metadata": {"kernelspec": {"name": "python3", "language": "python"}},
    "nbformat": 4,
})  # fmt: skip


@pytest.mark.parametrize(
    "content_type", ["application/octet-stream", "text/plain", "application/json"]
)
def test_a_notebook_is_its_text_code_and_text_outputs(content_type):
    page = read("download", NOTEBOOK, content_type)
    assert (page.title, page.links) == ("Tides", ["http://a.test/docs/b.ipynb"])
    assert page.markdown.split("\n\n") == [
        "# Tides\nA plot",
        "[Next](b.ipynb)\n```\nleft open\n```",
        "````python\n# Plot\nshow('```')\n````",
        "```text\n100%\ndone\n```",
        "```text\n3\n```",
        "```text\nKeyError: 'x'\n```",
    ]


def test_a_notebook_that_is_cut_off_says_so():
    with pytest.raises(Unreadable, match="cut off"):
        read("a.ipynb", NOTEBOOK[:200])
