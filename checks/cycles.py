#!/usr/bin/env python3
"""Fails if any Rust files of one crate import each other in a circle. Re-exports are followed to the definition."""

import graphlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ItemPath = tuple[str, ...]

COMMENT_OR_STRING = re.compile(r"""//[^\n]*|'"'|r#".*?"#|"(?:\\.|[^"\\])*\"""", re.DOTALL)
USE = re.compile(r"\buse\s+([^;$]+);")
MACRO = re.compile(r"macro_rules! (\w+)")
INLINE_MODULE = re.compile(r"^(?:(?:pub )?mod \w+|table!) \{$.*?^\}$", re.MULTILINE | re.DOTALL)
# A macro's `$crate::` is resolved where the macro is used.
QUALIFIED = re.compile(r"(?<![\w:$])\w+(?:::\w+)+")


def expand(tree: str) -> Iterator[ItemPath]:
    """The paths of a `use` tree such as `a::{b, c::{d, e}}`."""
    innermost = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if innermost:
        prefix, items = innermost.groups()
        flat = ",".join(prefix + item.strip() for item in items.split(",") if item.strip())
        yield from expand(tree[: innermost.start()] + flat + tree[innermost.end() :])
    else:
        for path in tree.split(","):
            yield tuple(name for name in path.split(" as ")[0].strip().split("::") if name != "self")


@dataclass
class Module:
    file: Path
    imports: list[ItemPath]
    qualified: list[ItemPath]
    macros: set[str]

    @staticmethod
    def read(file: Path) -> "Module":
        code = COMMENT_OR_STRING.sub("", INLINE_MODULE.sub("", file.read_text()))
        imports = [path for tree in USE.findall(code) for path in expand(tree) if path]
        qualified = [tuple(path.split("::")) for path in QUALIFIED.findall(USE.sub("", code))]
        return Module(file, imports, qualified, set(MACRO.findall(code)))


def module_path(file: Path, source: Path) -> ItemPath:
    parts = file.relative_to(source).with_suffix("").parts
    return parts[:-1] if parts[-1] in ("lib", "mod") else parts


def definer(modules: dict[ItemPath, Module], here: ItemPath, path: ItemPath, is_first: bool = True) -> ItemPath | None:
    """The module that defines what `path` names, as seen from `here`; None for another crate's."""
    if not path:
        return here
    name, rest = path[0], path[1:]
    if name in ("crate", "super"):
        return definer(modules, () if name == "crate" else here[:-1], rest, False)
    if (*here, name) in modules:
        return definer(modules, (*here, name), rest, False)
    for imported in modules[here].imports:
        if imported[-1] == name and imported[0] != name:
            return definer(modules, here, imported + rest)
    # An exported macro is named from the crate's root, wherever it is defined.
    exporters = (path for path, module in modules.items() if not here and name in module.macros)
    return None if is_first else next(exporters, here)


def circles(source: Path) -> Iterator[list[Path]]:
    modules = {module_path(file, source): Module.read(file) for file in source.rglob("*.rs")}
    graph: dict[Path, set[Path]] = {}
    for here, module in modules.items():
        used = {definer(modules, here, path) for path in module.imports + module.qualified}
        graph[module.file] = {modules[other].file for other in used if other is not None and other != here}
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield circle
            graph[circle[-2]].remove(circle[-1])


def main() -> None:
    found = [circle for source in sorted(ROOT.glob("crates/*/src")) for circle in circles(source)]
    for circle in found:
        print(" -> ".join(str(file.relative_to(ROOT / "crates")) for file in circle))
    raise SystemExit(bool(found))


if __name__ == "__main__":
    main()
