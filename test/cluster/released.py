"""What the tests of an update from version 0.1.0 share."""

from pathlib import Path

from cluster import Cluster, Database

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / "test" / "releases" / "0.1.0"
FILL = (RELEASE / "fill.sql").read_text()
UPDATE = "ALTER EXTENSION late_arrival UPDATE"
CREATE_OLD = "CREATE EXTENSION late_arrival VERSION '0.1.0'"


def filled_database(released_cluster: Cluster) -> Database:
    """A database that the real 0.1.0 has filled."""
    released_cluster.create_role("analyst")
    db = released_cluster.create_database("warehouse")
    db.psql(FILL)
    return db
