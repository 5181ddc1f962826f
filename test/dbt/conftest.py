"""Fixtures that drive real dbt against a throwaway server. Run them with `scripts/test dbt`."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from project import ROOT, Project

from cluster import PORT, Cluster


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "oldest: also run on the oldest dbt that the package allows")


@pytest.fixture(scope="session")
def cluster() -> Iterator[Cluster]:
    with Cluster() as cluster:
        cluster.create_role("builder")
        cluster.create_role("reader")
        yield cluster
        assert "deadlock detected" not in cluster.log()


@pytest.fixture(scope="session")
def package_url(tmp_path_factory: pytest.TempPathFactory) -> str:
    """A git repository with the working tree's package in dbt/."""
    repository = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "dbt", repository / "dbt")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ("init -q -b main", "add .", "commit -q --no-gpg-sign -m package"):
        subprocess.run([*git, *command.split()], check=True)
    return repository.as_uri()


@pytest.fixture
def project(cluster: Cluster, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Project]:
    """A project with no models, in a database of its own, run by a role that is no superuser."""
    db = cluster.create_database(tmp_path.name, owner="builder").as_user("builder")
    environment = {"PGHOST": db.host, "PGPORT": PORT, "PGUSER": db.user, "PGDATABASE": db.name}
    for name, value in (environment | {"DO_NOT_TRACK": 1}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path, db)
    project.configure()
    project.targets()
    yield project
    # Drop the database at once: its files are much quicker to remove before they reach the disk.
    cluster.postgres.sql(f'DROP DATABASE "{db.name}" WITH (FORCE)')
