"""Results that have been pickled."""

from pathlib import Path
from typing import Any

from . import _native


class Snapshot:
    """A copy of all that native results can say, but for their runs' models."""

    def __init__(self, native: "_native.Results | Snapshot") -> None:
        self._tables: dict[str, list[tuple[str, list[Any]]]] = {
            name: native.table(name) for name in native.table_names()
        }
        self._conclusions: list[str] = native.conclusions()
        self._notes: list[tuple[str, list[str]]] = native.notes()
        self._passed: bool = native.passed()
        self._html: str = native.html()
        self._page: Path | None = native.page()

    def table_names(self) -> list[str]:
        return list(self._tables)

    def table(self, name: str) -> list[tuple[str, list[Any]]]:
        if name not in self._tables:
            raise _native.InputError(f"unknown table `{name}`. Valid: {', '.join(self._tables)}")
        return self._tables[name]

    def conclusions(self) -> list[str]:
        return self._conclusions

    def notes(self) -> list[tuple[str, list[str]]]:
        return self._notes

    def passed(self) -> bool:
        return self._passed

    def html(self) -> str:
        return self._html

    def page(self) -> Path | None:
        return self._page
