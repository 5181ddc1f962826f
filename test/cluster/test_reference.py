"""docs/reference.md lists exactly the functions, views, settings and alerts that exist.

Each function and view has a "###" section of its name. A function's section has its signature in a
fenced block. Outside that block, a section names every argument and column in backticks. The
settings and the alerts are the first column of the first table in their "##" sections.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster import Cluster, Database

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = (ROOT / "docs/reference.md").read_text()

FENCED_BLOCK = re.compile(r"^```\w*\n(.*?)^```$", re.S | re.M)

# The source has no list of alert kinds: each is a literal where it is raised. These are the ways in
# which it is written there.
ALERT_KIND = re.compile(
    r"""(?: \braise\w*\(\s*\{       # audit::raise({"stale", ...})
          | \bAlert(?:\ \w+)?\{     # audit::Alert alert{"stale", ...}
          | \balert\([\w.]+,        # alert(mart, "held", ...), in finality/alerts.cpp
        ) \s* "(\w+)" """,
    re.X,
)


@dataclass(frozen=True)
class Function:
    name: str
    arguments: list[str]
    # Empty unless it returns a table.
    columns: list[str]


@dataclass(frozen=True)
class Interface:
    functions: list[Function]
    columns_by_view: dict[str, list[str]]
    settings: set[str]
    alerts: set[str]


def functions_in(db: Database) -> list[Function]:
    rows = db.sql("""
        SELECT proname::text,
               ARRAY(SELECT name FROM unnest(proargnames) WITH ORDINALITY a (name, n)
                     WHERE n <= pronargs ORDER BY n),
               ARRAY(SELECT name FROM unnest(proargnames) WITH ORDINALITY a (name, n)
                     WHERE n > pronargs ORDER BY n)
        FROM pg_proc WHERE pronamespace = 'late_arrival'::regnamespace""")
    return [Function(*row) for row in rows]


def views_in(db: Database) -> dict[str, list[str]]:
    rows = db.sql("""
        SELECT table_name::text, array_agg(column_name::text ORDER BY ordinal_position)
        FROM information_schema.columns WHERE table_schema = 'late_arrival' GROUP BY 1""")
    return dict(rows)


def settings_in(db: Database) -> set[str]:
    rows = db.sql("SELECT name FROM pg_settings WHERE starts_with(name, 'late_arrival.')")
    return {name for (name,) in rows}


def alerts_in_source() -> set[str]:
    kinds: set[str] = set()
    for path in ROOT.glob("src/**/*.cpp"):
        code = path.read_text()
        found = ALERT_KIND.findall(code)
        raises = re.search(r"\baudit::raise\w*\(", code)
        assert found or not raises, f"{path} raises an alert whose kind ALERT_KIND does not find"
        kinds.update(found)
    return kinds


@pytest.fixture(scope="module")
def interface() -> Interface:
    # The library must be preloaded, or the settings that need a restart do not exist.
    with Cluster(preload=True) as cluster:
        db = cluster.create_database("reference")
        return Interface(functions_in(db), views_in(db), settings_in(db), alerts_in_source())


def sections_of(reference: str, level: str) -> list[tuple[str, str]]:
    """Each heading of that level, with the text up to the next heading of any level."""
    return re.findall(rf"^{level} ([^\n]+)\n(.*?)(?=^#+ |\Z)", reference, re.S | re.M)


def first_column_of(section: str) -> list[str]:
    table = re.search(r"(?:^\|.*\n)+", section, re.M)
    rows = table[0].splitlines()[2:] if table else []
    return [row.split("|")[1].strip(" `") for row in rows]


def signature_in(section: str, name: str) -> Function | None:
    """Parse a block such as `name(a date, b text = 'x') -> (c, d)`."""
    for block in FENCED_BLOCK.findall(section):
        if parts := re.fullmatch(rf"{name}\((.*)\)\s+->\s+(?:\((.*)\)|.*)\n", block, re.S):
            arguments, columns = (re.findall(r"(?:^|,)\s*(\w+)", it) for it in parts.groups(""))
            return Function(name, arguments, columns)
    return None


def compare(what: str, existing: set[str], listed: list[str]) -> Iterator[str]:
    for name in sorted(existing.union(listed)):
        if name not in existing:
            yield f"{what} {name} does not exist"
        elif name not in listed:
            yield f"{what} {name} is missing"
        elif listed.count(name) > 1:
            yield f"{what} {name} is listed more than once"


def unexplained(entry: str, names: list[str], section: str) -> Iterator[str]:
    prose = FENCED_BLOCK.sub("", section)
    for name in names:
        if f"`{name}`" not in prose:
            yield f"{entry} does not explain {name}"


def problems_in(reference: str, interface: Interface) -> Iterator[str]:
    entries = sections_of(reference, "###")
    names = {function.name for function in interface.functions} | set(interface.columns_by_view)
    yield from compare("function or view", names, [name for name, _ in entries])

    sections = dict(entries)
    for function in interface.functions:
        if (section := sections.get(function.name)) is not None:
            if signature_in(section, function.name) != function:
                yield f"{function.name} has the wrong signature"
            yield from unexplained(function.name, function.arguments + function.columns, section)
    for view, columns in interface.columns_by_view.items():
        if (section := sections.get(view)) is not None:
            yield from unexplained(view, columns, section)

    groups = dict(sections_of(reference, "##"))
    yield from compare("setting", interface.settings, first_column_of(groups["Settings"]))
    yield from compare("alert", interface.alerts, first_column_of(groups["Alerts"]))


def test_the_reference_matches_the_extension(interface: Interface) -> None:
    assert list(problems_in(REFERENCE, interface)) == []


def test_the_index_links_to_every_entry() -> None:
    index = dict(sections_of(REFERENCE, "##"))["Index"]
    entries = {name for name, _ in sections_of(REFERENCE, "###")}
    assert set(re.findall(r"\[`(\w+)`\]", index)) == entries


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("### untrack\n", "", "function or view untrack is missing"),
        ("### links\n", "", "function or view links is missing"),
        ("### links\n", "### chains\n### links\n", "function or view chains does not exist"),
        ("### links\n", "### link\n### links\n", "function or view link is listed more than once"),
        (", forget boolean = false", "", "drop_mart has the wrong signature"),
        ("-> (run_id, problem)", "-> (run_id, problem, hint)", "verify_audit has the wrong"),
        ("| `keep_table` |", "| |", "drop_mart does not explain keep_table"),
        ("| `suggested_index` |", "| |", "explain_mart does not explain suggested_index"),
        ("| `held_because` |", "| |", "held does not explain held_because"),
        ("| `late_arrival.max_touched` |", "| |", "setting late_arrival.max_touched is missing"),
        ("| `late_arrival.max_runs` |", "| `runs` |", "setting runs does not exist"),
        ("| `untimed` |", "| |", "alert untimed is missing"),
        ("| `untimed` |", "| `undated` |", "alert undated does not exist"),
    ],
)
def test_a_damaged_reference_is_noticed(
    interface: Interface, old: str, new: str, problem: str
) -> None:
    assert old in REFERENCE
    problems = problems_in(REFERENCE.replace(old, new), interface)
    assert any(found.startswith(problem) for found in problems)
