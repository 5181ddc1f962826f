"""A dbt project on disk, and dbt run on it in this process."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt.cli.main import dbtRunner

from cluster import Database

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Project:
    directory: Path
    db: Database

    def write(self, name: str, text: str) -> None:
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)

    def model(self, name: str, query: str, **config: object) -> None:
        self.write(f"models/{name}.sql", f"{{{{ config(**{config!r}) }}}}\n{query}\n")

    def mart(self, name: str, query: str, **config: object) -> None:
        self.model(name, query, materialized="late_arrival_mart", **config)

    def copy_package(self) -> None:
        """Put the package where `dbt deps` would, without the cost of running that."""
        shutil.copytree(ROOT / "dbt", self.directory / "dbt_packages/late_arrival")

    def dbt(self, *arguments: str, succeeds: bool = True) -> dict[str, Any]:
        """Run a command, and return each node's result by name."""
        outcome = dbtRunner().invoke([*arguments, "--no-send-anonymous-usage-stats"])
        if outcome.exception:
            raise outcome.exception
        results = {result.node.name: result for result in outcome.result or []}
        assert outcome.success == succeeds, {name: r.message for name, r in results.items()}
        return results
