"""Loading definitions from files and folders."""

import hashlib
import os
import socket
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobs.definitions import store
from jobs.definitions.parsing import MAX_SIZE, Parsed, parse
from jobs.errors import Refused
from jobs.models import JobDefinition
from jobs.utils.text import storable


@dataclass
class Loaded:
    path: Path
    parsed: Parsed | None = None
    error: str = ""

    def messages(self) -> list[str]:
        warnings = [f"warning: {text}" for text in self.parsed.warnings] if self.parsed else []
        return [f"{self.path}: {text}" for text in ([self.error] if self.error else warnings)]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(4 * MAX_SIZE + 4))
    except OSError as error:
        raise Refused(str(error.strerror)) from None


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise Refused("TOML must be UTF-8; save the file in that encoding") from None


def load(paths: Iterable[Path], *, check_only: bool = False) -> Iterator[Loaded]:
    """Loads each file, and the files directly in each folder. A bad one never stops the rest.

    With `check_only` the database is not opened, so the files are judged among themselves.
    """
    taken: dict[str, Path] = {}
    checked: dict[str, dict[str, Any]] = {}
    for given in map(_full_path, paths):
        try:
            files = _files_in(given) if (is_folder := given.is_dir()) else [given]
        except OSError as error:
            yield Loaded(given, error=str(error.strerror))
            continue
        owners = {} if check_only else _owners()
        # Known files first, so that a copy with the id left in does not take the definition.
        for path in sorted(files, key=lambda path: str(path) not in owners):
            try:
                parsed = parse(read_text(path), path.stem)
                spec = parsed.definition
                if (first := taken.setdefault(spec.id, path)) != path:
                    raise Refused(f"the id {spec.id!r} is already used by {first}")
                if check_only:
                    store.check_chain(spec, checked.get)
                    checked[spec.id] = spec.as_json()
                else:
                    _save(parsed, path, owners.get(str(path), []))
                yield Loaded(path, parsed)
            except Refused as error:
                yield Loaded(path, error=str(error))
        if is_folder and not check_only:
            _disable_missing(given)


def _full_path(path: Path) -> Path:
    # Not `resolve`: a file's place is where its link stands, as deployments move the target.
    return Path(os.path.abspath(path))  # noqa: PTH100


def _owners() -> dict[str, list[str]]:
    """For each file that was loaded before, on any machine, the ids that it had."""
    owners: dict[str, list[str]] = {}
    for path, pk in JobDefinition.objects.exclude(file_path="").values_list("file_path", "pk"):
        owners.setdefault(path, []).append(pk)
    return owners


def _files_in(folder: Path) -> list[Path]:
    # Editors and macOS leave hidden companions beside real files.
    files = [path for path in folder.iterdir() if not path.name.startswith(".")]
    return sorted(path for path in files if path.suffix.lower() == ".toml")


def _save(parsed: Parsed, path: Path, earlier_ids: list[str]) -> None:
    if storable(str(path)) != str(path):
        raise Refused("the file's name is not UTF-8; rename it")
    digest = hashlib.sha256(parsed.toml.encode()).hexdigest()
    place = {"file_path": str(path), "file_machine": socket.gethostname()}
    # An unchanged file leaves an edit made in the browser alone.
    if not JobDefinition.objects.filter(pk=parsed.definition.id, file_hash=digest).update(**place):
        store.save(parsed, store.Origin.FILE, trusted=True, file_hash=digest, **place)
    # A file whose id was changed no longer stands behind its old definition.
    former_ids = set(earlier_ids) - {parsed.definition.id}
    for row in JobDefinition.objects.filter(pk__in=former_ids, **place):
        _disable(row)


def _disable_missing(folder: Path) -> None:
    ours = JobDefinition.objects.filter(file_machine=socket.gethostname()).only("file_path")
    for row in ours:
        if Path(row.file_path).parent == folder and not Path(row.file_path).exists():
            _disable(row)


def _disable(row: JobDefinition) -> None:
    store.set_enabled(row.pk, False)
    # With the file forgotten, it loads afresh if it comes back. Until then it cannot be a system
    # definition, which nobody could ever delete.
    forgotten = {"file_path": "", "file_hash": "", "file_machine": "", "system": False}
    JobDefinition.objects.filter(pk=row.pk).update(**forgotten)
