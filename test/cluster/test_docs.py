"""The manual's examples run: each page's ```sql blocks, in order, in a database of its own."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest

from cluster import Cluster

ROOT = Path(__file__).resolve().parents[2]


def examples(page: Path) -> list[str]:
    return re.findall(r"^```sql\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


README = ROOT / "README.md"
PAGES = [README, *(page for page in sorted(ROOT.glob("docs/*.md")) if examples(page))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(make_cluster: Callable[..., Cluster], page: Path) -> None:
    # Without the worker, no run comes between an example's write and its call of reconcile.
    cluster = make_cluster(preload=False)
    script = "".join(examples(page))
    assert script
    db = cluster.create_database("manual", extension="CREATE EXTENSION late_arrival" not in script)
    db.psql(script)
