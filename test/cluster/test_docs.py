"""The manual's examples run and print what it shows, and every link to or from it resolves.

A page's ```sql blocks run in order, through psql, in a database of its own. An ```output block
directly after one must equal the last lines that it prints, apart from blank lines and trailing
spaces.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster import Cluster, Database

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# Comments and error hints in these directories refer to pages by their path from the root.
CODE_DIRECTORIES = ["src", "sql/install", "dbt", "monitoring", "examples", "bench"]
# What dbt and Python leave in those directories when they run.
GENERATED_DIRECTORIES = {"__pycache__", "dbt_packages", "logs", "target"}

EXAMPLE = re.compile(r"^```sql\n(.*?)^```$(?:\n\n?```output\n(.*?)^```$)?", re.S | re.M)
FENCED_BLOCK = re.compile(r"^ *```.*?^ *```$", re.S | re.M)
END_OF_EXAMPLE = "-- end of example --"


@dataclass(frozen=True)
class Example:
    sql: str
    # Empty if the page does not show any.
    output: str


def examples_of(page: Path) -> list[Example]:
    return [Example(sql, output) for sql, output in EXAMPLE.findall(page.read_text())]


def run_examples(db: Database, examples: list[Example]) -> list[str]:
    """Run them in one psql session, and return what each printed."""
    script = "".join(f"{example.sql}\\echo '{END_OF_EXAMPLE}'\n" for example in examples)
    printed = db.run("psql", "-Xq", "--set=ON_ERROR_STOP=1", "--pset=footer=off", stdin=script)
    return printed.split(f"{END_OF_EXAMPLE}\n")[:-1]


def significant_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def prose_of(page: Path) -> str:
    return FENCED_BLOCK.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    """The anchors that GitHub gives the page's headings.

    It lowers the case, drops punctuation other than "-" and "_", and turns spaces into hyphens. A
    repeated anchor gets "-1", "-2" and so on.
    """
    anchors = set()
    seen: Counter[str] = Counter()
    for heading in re.findall(r"^#{1,6} +(.+?) *$", prose_of(page), re.M):
        without_links = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        anchor = re.sub(r"[^\w\- ]", "", without_links.lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def relative_links_of(page: Path) -> list[str]:
    without_code = re.sub(r"`[^`]*`", "", prose_of(page))
    links = re.findall(r"\]\(([^)\s]+)[^)]*\)", without_code)
    return [link for link in links if not re.match(r"[a-z]+:", link)]


def resolves(link: str, page: Path) -> bool:
    """Whether a link on `page` leads to a file, and to a heading if it names one."""
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not anchor:
        return target.exists()
    return target.suffix == ".md" and target.is_file() and anchor in anchors_of(target)


def code_files() -> Iterator[Path]:
    for directory in CODE_DIRECTORIES:
        for path in sorted((ROOT / directory).rglob("*")):
            if path.is_file() and GENERATED_DIRECTORIES.isdisjoint(path.relative_to(ROOT).parts):
                yield path


def name_of(page: Path) -> str:
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page)], ids=name_of)
def test_the_examples_run_and_print_what_is_shown(
    make_cluster: Callable[..., Cluster], page: Path
) -> None:
    # Without the worker, no run comes between an example's write and its call of reconcile.
    check_examples(make_cluster(preload=False), page)


def test_the_tutorial_prints_the_same_beside_the_worker(cluster: Cluster) -> None:
    check_examples(cluster, ROOT / "docs/tutorial.md")


def check_examples(cluster: Cluster, page: Path) -> None:
    examples = examples_of(page)
    assert examples
    creates_extension = any("CREATE EXTENSION late_arrival" in example.sql for example in examples)
    db = cluster.create_database("manual", extension=not creates_extension)
    for example, printed in zip(examples, run_examples(db, examples), strict=True):
        if shown := significant_lines(example.output):
            assert significant_lines(printed)[-len(shown) :] == shown, (
                f"{page.name} shows other output for\n{example.sql}which printed\n{printed}"
            )


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_output_block_follows_an_example(page: Path) -> None:
    """Any other output block, or an empty one, would look checked and not be."""
    checked = [example for example in examples_of(page) if example.output.strip()]
    assert len(re.findall(r"^ *```output", page.read_text(), re.M)) == len(checked)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_resolve(page: Path) -> None:
    assert [link for link in relative_links_of(page) if not resolves(link, page)] == []


def test_the_pages_that_the_code_mentions_exist() -> None:
    mentions = [
        (str(path.relative_to(ROOT)), mention)
        for path in code_files()
        for mention in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", path.read_text(errors="replace"))
    ]
    assert mentions
    assert [(path, link) for path, link in mentions if not resolves(link, ROOT / "README.md")] == []
