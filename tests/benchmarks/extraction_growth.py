"""Extracts pages of each shape at two sizes. Ten times the size should take ten times as long."""

import time

from tests.support.rendering import markdown_of

BUSY = "".join(f'<div class="part-{n}">Part</div>' for n in range(30))
SENTENCE = "Some <b>words</b> and <a href='/x'>a link</a> in a sentence. "
# Each is repeated, with its number in place of {}.
WIDE = {
    "paragraphs": f"<p>{{}} {SENTENCE}</p>",
    "one paragraph": SENTENCE,
    "table rows": "<tr><th>{}<td rowspan=2>a<td>b",
    "list items": "<li><code>{}</code>",
    "listings": "<pre>line {}\n</pre>",
    "menus": '<div class="menu"><p>{}</div><nav><a href="/{}">x</a></nav>',
    "headings": "<h2>{}</h2><button>Go</button>",
}
DEEP = {
    "divisions": f"<div>{SENTENCE}",
    "lists": f"<ul><li>{SENTENCE}",
    "tables": f"<table><tr><td>{SENTENCE}",
    "menus": f'<div class="sidebar"><p>{SENTENCE}</p>',
    "spans": "<span><code>text ",
}


def seconds(html):
    times = []
    for _ in range(3):
        started = time.process_time()
        markdown_of(html)
        times.append(time.process_time() - started)
    return min(times)


def main():
    for kind, shapes, count in (("wide", WIDE, 2000), ("deep", DEEP, 60)):
        for name, piece in shapes.items():
            for way, start in (("rules", ""), ("model", BUSY)):
                start += "<table>" if name == "table rows" else ""
                bodies = (
                    "".join(piece.format(i, i) for i in range(n)) for n in (count, count * 10)
                )
                small, large = (seconds(start + body) for body in bodies)
                print(f"{large / small:5.1f}x  {large * 1000:6.0f} ms  {kind} {name}, by {way}")


if __name__ == "__main__":
    main()
