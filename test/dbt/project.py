"""A dbt project on disk, and dbt run on it in this process."""

import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from dbt.cli.main import dbtRunner

from cluster import Database

ROOT = Path(__file__).resolve().parents[2]
SOURCE = "source('public', 'sales')"


@dataclass(frozen=True)
class Project:
    directory: Path
    db: Database

    def write(self, name: str, text: str) -> None:
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text))

    def model(self, name: str, query: str, **config: object) -> None:
        self.write(f"models/{name}.sql", f"{{{{ config(**{config!r}) }}}}\n{query}\n")

    def mart(self, name: str, query: str, **config: object) -> None:
        self.model(name, query, materialized="late_arrival_mart", **config)

    def touched_model(self, name: str, source: str, *, query: str = "", **config: object) -> None:
        """An incremental model with the source's revenue on each touched date."""
        query = query or "{daily} where {touched} group by 1"
        parts = {
            "daily": f"select sold_on, sum(amount) as revenue from {{{{ {source} }}}}",
            "touched": f"{{{{ late_arrival.touched_dates({source}) }}}}",
        }
        for part, text in parts.items():
            query = query.replace(f"{{{part}}}", text)
        if "unique_key" not in config:
            delete = f"{{{{ late_arrival.delete_touched_dates({source}, 'sold_on') }}}}"
            config["pre_hook"] = [delete, *config.get("pre_hook", [])]
        self.model(name, query, materialized="incremental", **config)

    def sales(self) -> None:
        """Install the package, and track a table that models read as SOURCE."""
        self.copy_package()
        self.db.sql("""
            CREATE TABLE sales (sold_on date, store integer, amount integer);
            INSERT INTO sales VALUES ('2024-03-01', 1, 10), ('2024-03-02', 1, 20);
            SELECT late_arrival.track('sales', 'sold_on')""")
        self.write(
            "models/sources.yml",
            "sources: [{name: public, tables: [{name: sales, config: {event_time: sold_on}}]}]",
        )

    def revenue(self, table: str, column: str = "revenue") -> list[int]:
        """The table's figures, in order of date."""
        return [row[0] for row in self.db.sql(f"SELECT {column} FROM {table} ORDER BY sold_on")]

    def copy_package(self) -> None:
        """Put the package where `dbt deps` would, without the cost of running that."""
        shutil.copytree(ROOT / "dbt", self.directory / "dbt_packages/late_arrival")

    def targets(self, **outputs: dict[str, object]) -> None:
        """Add targets to the profile, or change them. Each is "dev" but for what is given."""
        profiles = yaml.safe_load((ROOT / "examples/dbt/profiles.yml").read_text())
        known = profiles["shop"]["outputs"]
        known |= {name: known["dev"] | settings for name, settings in outputs.items()}
        self.write("profiles.yml", yaml.safe_dump(profiles))

    def configure(self, *, dispatch: bool = True, **flags: bool) -> None:
        """Write a dbt_project.yml, which without flags suits the oldest dbt too."""
        settings: dict[str, object] = {"name": "shop", "config-version": 2, "profile": "shop"}
        if flags:
            settings["flags"] = flags
        if dispatch:
            order = ["shop", "late_arrival", "dbt"]
            settings["dispatch"] = [{"macro_namespace": "dbt", "search_order": order}]
        self.write("dbt_project.yml", yaml.safe_dump(settings))

    def invoke(self, *arguments: str, succeeds: bool = True) -> tuple[Any, list[str]]:
        """Run a command, and return its result and the lines that macros logged."""
        logged = []

        def listen(event: Any) -> None:
            if event.info.name == "JinjaLogInfo":
                logged.append(event.info.msg)

        runner = dbtRunner(callbacks=[listen])
        outcome = runner.invoke([*arguments, "--no-send-anonymous-usage-stats"])
        if outcome.exception:
            raise outcome.exception
        assert outcome.success == succeeds, [result.message for result in outcome.result or []]
        return outcome.result, logged

    def dbt(self, *arguments: str, succeeds: bool = True) -> dict[str, Any]:
        """Run a command, and return each node's result by name."""
        results, _ = self.invoke(*arguments, succeeds=succeeds)
        return {result.node.name: result for result in results or []}
