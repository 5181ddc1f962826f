"""Checks the rules of docs/development.md, "The source tree". Prints each breach."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = {path.relative_to(ROOT): path.read_text() for path in sorted(ROOT.glob("src/*/*.?pp"))}


def check_layers() -> Iterator[str]:
    """A directory is a namespace, and includes only from those before it in the manual's table."""
    layers = re.findall(r"^\| `src/(\w+)`", (ROOT / "docs/development.md").read_text(), re.M)
    for path, text in SOURCES.items():
        own = path.parent.name
        if own not in layers:
            yield f"{path}: its directory is not in docs/development.md"
            continue
        for name in re.findall(r"^namespace late_arrival(?:::(?:inline )?(\w+))?", text, re.M):
            if name != own:
                yield f"{path}: its namespace must be late_arrival::{own}"
        for included in re.findall(r'^#include "(\w+)/\w+\.hpp"', text, re.M):
            if included not in layers[: layers.index(own) + 1]:
                yield f"{path}: includes from {included}, which is later in docs/development.md"


def check_stored_tables() -> Iterator[str]:
    """One file writes each stored table, and names the columns that it inserts."""
    script = "".join(path.read_text() for path in ROOT.glob("sql/install/*.sql"))
    tables = "|".join(re.findall(r"CREATE TABLE late_arrival_internal\.(\w+)", script))
    writes = (
        rf'(?:INSERT INTO |MERGE INTO |UPDATE |DELETE FROM |TableWriter.*relation\(")({tables})\b'
    )
    writers = defaultdict(set)
    for path, text in SOURCES.items():
        for table in re.findall(writes, text):
            writers[table].add(str(path))
        for table in re.findall(rf"INSERT INTO ({tables})\b(?!(?: AS \w+)? \()", text):
            yield f"{path}: inserts into {table} by position"
    for table, paths in writers.items():
        if len(paths) > 1:
            yield f"{table} is written by {' and '.join(sorted(paths))}"


if __name__ == "__main__":
    breaches = [*check_layers(), *check_stored_tables()]
    sys.exit("\n".join(breaches) or None)
