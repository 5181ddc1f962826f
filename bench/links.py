"""Building a fact table as dbt does: link() against a join in the model's own query."""

from dataclasses import dataclass
from functools import partial

from bench.loads import WrongLoadError
from bench.measure import Bench, Figure, Result, Workload, timed

ROWS = 200_000


@dataclass(frozen=True)
class Build:
    description: str
    members: int = 4_000
    versions: int = 1
    # How many of the fact's columns refer to the dimension.
    roles: int = 1
    indexed: tuple[str, ...] = ("day", "id_0", "version_0")
    # Whether the table is committed before it is tracked.
    is_committed: bool = False
    # Whether it replaces a table that was linked, and so inherits the links.
    is_refresh: bool = False


def make_inputs(build: Build, rows: int, members: int) -> str:
    ids = ", ".join(f"(i::bigint * 7919 + {r}) % {members} AS id_{r}" for r in range(build.roles))
    return f"""
        CREATE TABLE snapshot AS
        SELECT id, md5(id || ' ' || v) AS version, timestamp '2023-01-01' + v * '90d'::interval
                 AS since,
               timestamp '2023-01-01' + nullif(v + 1, {build.versions}) * '90d'::interval AS until
        FROM generate_series(0::bigint, {members - 1}) id,
             generate_series(0, {build.versions - 1}) v;
        CREATE INDEX ON snapshot (id);
        CREATE TABLE raw AS
        SELECT i AS line, date '2023-01-01' + (i * 365::bigint / {rows})::int AS day, {ids},
               1.0 AS amount
        FROM generate_series(1, {rows}) i;
        SELECT late_arrival.track_dimension('snapshot', '{{id}}', 'version', inferred => NULL,
                                            valid_from => 'since', valid_to => 'until')"""


def indexes(build: Build, table: str) -> str:
    return "".join(f"CREATE INDEX ON {table} ({key});" for key in build.indexed)


def with_join(build: Build) -> list[str]:
    roles = range(build.roles)
    keys = ", ".join(f"s{r}.version AS version_{r}" for r in roles)
    joins = " ".join(
        f"LEFT JOIN snapshot s{r} ON s{r}.id = id_{r} AND day >= s{r}.since"
        f" AND day < coalesce(s{r}.until, 'infinity')"
        for r in roles
    )
    model = f"CREATE TABLE joined AS SELECT raw.*, {keys} FROM raw {joins};"
    return [model + indexes(build, "joined")]


def with_link(build: Build) -> list[str]:
    roles = range(build.roles)
    keys = ", ".join(f"NULL::text AS version_{r}" for r in roles)
    model = f"CREATE TABLE linked AS SELECT *, {keys} FROM raw; {indexes(build, 'linked')}"
    hooks = "SELECT late_arrival.track('linked', 'day');" + "".join(
        f"SELECT late_arrival.link('linked', 'snapshot', '{{id_{r}}}', 'version_{r}');"
        for r in roles
    )
    return [model, hooks] if build.is_committed else [model + hooks]


def race_builds(build: Build, bench: Bench) -> Result:
    rows, members = bench.scaled(ROWS), bench.scaled(build.members)
    with bench.own_database() as db:
        db.sql(make_inputs(build, rows, members))
        db.sql("VACUUM ANALYZE raw, snapshot")

        def sample(table: str, transactions: list[str]) -> float:
            if table == "linked" and not build.is_refresh and db.sql("TABLE late_arrival.links"):
                db.sql("SELECT late_arrival.untrack('linked')")
            db.sql(f"DROP TABLE IF EXISTS {table}")
            db.sql("CHECKPOINT")
            with db.connect() as connection:
                connection.execute("SET max_parallel_workers_per_gather = 0")
                connection.execute("SET max_parallel_maintenance_workers = 0")
                return timed(connection, *transactions)

        seconds = bench.race(
            {
                "link": partial(sample, "linked", with_link(build)),
                "join": partial(sample, "joined", with_join(build)),
            }
        )
        if faults := db.sql(
            "(TABLE joined EXCEPT ALL TABLE linked) UNION ALL"
            " (TABLE linked EXCEPT ALL TABLE joined) LIMIT 3"
        ):
            raise WrongLoadError(f"the linked table differs from the joined one: {faults}")
        size = db.value(
            "SELECT pg_total_relation_size('linked')::float / pg_total_relation_size('joined')"
        )
    return Result(
        f"{rows:,} facts with {len(build.indexed)} indexes, {members:,} members,"
        f" {build.description}",
        seconds,
        [seconds.ratio("link", "join", 2.5), Figure("size, link / join", size)],
    )


WORKLOADS: dict[str, Workload] = {
    name: partial(race_builds, build)
    for name, build in {
        "link-first-build": Build("in one transaction"),
        "link-committed": Build("committed before it is linked", is_committed=True),
        "link-no-index": Build("in one transaction", indexed=()),
        "link-versions": Build("4 versions of each", versions=4),
        "link-many-members": Build("in one transaction", members=150_000),
        "link-three": Build("three links", roles=3),
        "link-three-refresh": Build("three inherited links", roles=3, is_refresh=True),
    }.items()
}
