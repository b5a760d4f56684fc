from pathlib import Path


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)
