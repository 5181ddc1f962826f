"""The harness itself: other tests are worth little if it misses a crash or fakes one."""

import os
import signal
from contextlib import ExitStack

import pytest

from cluster import Cluster, ClusterError


def test_a_crash_that_nobody_asked_for_is_reported():
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(preload=False))
        with cluster.postgres.connect() as connection:
            logged = len(cluster.log())
            os.kill(connection.info.backend_pid, signal.SIGKILL)
            cluster.wait_for_log("ready to accept connections", start=logged)
        with pytest.raises(ClusterError, match="terminated by signal 9"):
            stack.close()
    assert not cluster.directory.exists()


@pytest.mark.parametrize(
    "crash", [Cluster.crash, lambda c: c.restart(mode="immediate")], ids=["kill", "immediate"]
)
def test_a_crash_goes_through_recovery(cluster, db, crash):
    db.sql("CREATE TABLE kept AS SELECT 1; CREATE UNLOGGED TABLE lost AS SELECT 1")
    crash(cluster)
    assert db.sql("SELECT (SELECT count(*) FROM kept), (SELECT count(*) FROM lost)") == [(1, 0)]


def test_a_standby_follows_its_primary_until_promoted(make_cluster):
    primary = make_cluster({"max_connections": 120})
    standby = make_cluster(standby_of=primary)
    primary.postgres.sql("CREATE TABLE t AS SELECT 7 AS x")
    standby.wait_for_replay(primary)
    assert standby.postgres.value("SELECT x FROM t") == 7
    standby.promote()
    assert standby.postgres.value("UPDATE t SET x = 8 RETURNING x") == 8


def test_clients_run_in_the_chosen_database_as_the_chosen_role(make_cluster, tmp_path):
    cluster = make_cluster(preload=False)
    role = cluster.create_role("Mart Owner")
    old, new = (
        cluster.create_database(name, owner=role, extension=False).as_user(role)
        for name in ("old", "new")
    )
    old.psql("CREATE TABLE t AS SELECT current_user::text AS who")
    old.run("pg_dump", "--format=custom", "--file", tmp_path / "dump")
    new.run("pg_restore", "--dbname", new.name, tmp_path / "dump")
    assert new.psql("TABLE t") == "Mart Owner\n"
    with pytest.raises(ClusterError, match="division by zero"):
        new.psql("SELECT 1 / 0")
    with pytest.raises(TimeoutError):
        new.wait_for("SELECT count(*) FROM t", 2, timeout=0.1)
