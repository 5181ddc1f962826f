"""Fixtures for tests that need servers of their own. Run them with `scripts/test cluster`.

Most tests need only `db`, and `cluster` to restart or crash the server under it. A test fails at
teardown if a server's log shows a crash that it did not ask for, or a leak.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from cluster import Cluster, Database


@pytest.fixture
def make_cluster() -> Iterator[Callable[..., Cluster]]:
    """Start clusters that last until the end of the test. The arguments are those of `Cluster`."""
    with ExitStack() as stack:

        def make(*arguments: Any, **options: Any) -> Cluster:
            cluster = stack.enter_context(Cluster(*arguments, **options))
            # pytest shows what a teardown printed only for a test that failed.
            stack.callback(lambda: print(f"Log of {cluster.directory}:\n{cluster.log()}"))
            return cluster

        yield make


@pytest.fixture
def cluster(make_cluster: Callable[..., Cluster]) -> Cluster:
    """A cluster that preloads late_arrival, and so runs the background worker."""
    return make_cluster()


@pytest.fixture
def released_cluster(make_cluster: Callable[..., Cluster]) -> Cluster:
    """A cluster that preloads the real library of version 0.1.0."""
    if "LATE_ARRIVAL_RELEASED_STAGE" not in os.environ:
        pytest.skip("version 0.1.0 cannot be built without the git history")
    return make_cluster(stage=Path(os.environ["LATE_ARRIVAL_RELEASED_STAGE"]))


@pytest.fixture
def db(cluster: Cluster) -> Database:
    """A database of `cluster` with the extension created."""
    return cluster.create_database("test")


@pytest.fixture
def db_without_worker(make_cluster: Callable[..., Cluster]) -> Database:
    """For a test whose result depends on when the journal is tidied.

    The worker first tidies a database at some moment soon after its first `track`.
    """
    return make_cluster(preload=False).create_database("test")


@pytest.fixture
def data_set() -> Callable[[str], Path]:
    """Find a public data set's directory by name, or skip the test where it is absent."""

    def find(name: str) -> Path:
        if not (folder := os.environ.get("LATE_ARRIVAL_DATA")):
            pytest.skip("LATE_ARRIVAL_DATA is not set: see docs/development.md#public-data")
        if not (Path(folder) / name).is_dir():
            pytest.skip(f"the data set {name} is not in {folder}")
        return Path(folder) / name

    return find
