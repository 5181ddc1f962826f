"""What a run costs for each of TPC-H's 22 queries, beside the query itself.

A batch deletes 0.1% of the orders with their lines, and the next one puts them back. Only the run
is timed. The data and the queries come from the tools in requirements.txt.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.marts import AnyMart
from bench.measure import Bench, Figure, Result, Workload, timed_query
from bench.runs import Runs
from cluster import Database

SCALE_FACTOR = 0.2
CHEAP, DEAREST = 0.2, 1.3
# The target is that at least 15 of the 22 runs cost at most CHEAP times their query.
MAY_BE_DEAR = 7

_MONEY = "numeric(15, 2)"
TABLES = {
    "region": "r_regionkey int PRIMARY KEY, r_name text, r_comment text",
    "nation": "n_nationkey int PRIMARY KEY, n_name text, n_regionkey int, n_comment text",
    "supplier": f"""s_suppkey int PRIMARY KEY, s_name text, s_address text, s_nationkey int,
        s_phone text, s_acctbal {_MONEY}, s_comment text""",
    "customer": f"""c_custkey int PRIMARY KEY, c_name text, c_address text, c_nationkey int,
        c_phone text, c_acctbal {_MONEY}, c_mktsegment text, c_comment text""",
    "part": f"""p_partkey int PRIMARY KEY, p_name text, p_mfgr text, p_brand text, p_type text,
        p_size int, p_container text, p_retailprice {_MONEY}, p_comment text""",
    "partsupp": f"""ps_partkey int, ps_suppkey int, ps_availqty int, ps_supplycost {_MONEY},
        ps_comment text, PRIMARY KEY (ps_partkey, ps_suppkey)""",
    "orders": f"""o_orderkey int PRIMARY KEY, o_custkey int, o_orderstatus text,
        o_totalprice {_MONEY}, o_orderdate date, o_orderpriority text, o_clerk text,
        o_shippriority int, o_comment text""",
    "lineitem": f"""l_orderkey int, l_partkey int, l_suppkey int, l_linenumber int,
        l_quantity {_MONEY}, l_extendedprice {_MONEY}, l_discount {_MONEY}, l_tax {_MONEY},
        l_returnflag text, l_linestatus text, l_shipdate date, l_commitdate date,
        l_receiptdate date, l_shipinstruct text, l_shipmode text, l_comment text,
        PRIMARY KEY (l_orderkey, l_linenumber)""",
}
INDEXES = [
    "supplier (s_nationkey)",
    "customer (c_nationkey)",
    "partsupp (ps_suppkey)",
    "orders (o_custkey)",
    "orders (o_orderdate)",
    "lineitem (l_partkey, l_suppkey)",
    "lineitem (l_suppkey)",
    "lineitem (l_shipdate)",
]
# create_mart cannot infer the grain of these queries.
GRAINS = {2: ["p_partkey", "s_name"], 15: ["s_suppkey"], 20: ["s_name"]}

_READ_QUERIES = """
import duckdb, duckdb_extensions, json
duckdb_extensions.import_extension("tpch")
print(json.dumps(duckdb.sql("LOAD tpch; SELECT query_nr, query FROM tpch_queries()").fetchall()))
"""


@dataclass(frozen=True)
class TpchMart(AnyMart):
    number: int
    text: str

    @property
    def name(self) -> str:
        return f"q{self.number}"

    def query(self) -> str:
        return f"SELECT * FROM ({self.text.strip().removesuffix(';')}) AS q"

    def bucketed_query(self) -> None:
        return None

    def create(self, db: Database, every: str | None = None) -> None:
        db.sql(
            "SELECT late_arrival.create_mart(%s, %s, grain => %s, every => %s)",
            [self.name, self.text, GRAINS.get(self.number), every],
        )


def _tool(name: str, *arguments: str) -> str:
    command = [str(Path(os.environ["TPCH_TOOLS"], name)), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def marts() -> list[TpchMart]:
    return [TpchMart(*query) for query in json.loads(_tool("python", "-c", _READ_QUERIES))]


@contextmanager
def loaded(db: Database, scale_factor: float) -> Iterator[None]:
    with TemporaryDirectory() as directory:
        _tool("tpchgen-cli", "csv", "-s", f"{scale_factor:g}", "--output-dir", directory)
        for table, columns in TABLES.items():
            db.psql(
                f"CREATE TABLE {table} ({columns});\n"
                f"\\copy {table} FROM '{directory}/{table}.csv' (FORMAT csv, HEADER)"
            )
    db.sql("; ".join(f"CREATE INDEX ON {index}" for index in INDEXES))
    db.sql("""SELECT late_arrival.track('lineitem', 'l_shipdate'),
                     late_arrival.track('orders', 'o_orderdate');
              CREATE TABLE gone_orders (LIKE orders); CREATE TABLE gone_lines (LIKE lineitem)""")
    db.sql("VACUUM ANALYZE")
    yield
    db.sql("SELECT late_arrival.untrack('lineitem'), late_arrival.untrack('orders')")
    db.sql(f"DROP TABLE gone_orders, gone_lines, {', '.join(TABLES)}")


def batches() -> Iterator[str]:
    for number in count():
        yield f"""
            WITH gone AS (DELETE FROM orders
                          WHERE abs(hashint4(o_orderkey) % 1000) = {number % 1000} RETURNING *)
            INSERT INTO gone_orders TABLE gone;
            WITH gone AS (DELETE FROM lineitem
                          WHERE l_orderkey = ANY (ARRAY(SELECT o_orderkey FROM gone_orders))
                          RETURNING *)
            INSERT INTO gone_lines TABLE gone"""
        yield """
            INSERT INTO orders TABLE gone_orders; INSERT INTO lineitem TABLE gone_lines;
            TRUNCATE gone_orders, gone_lines"""


def _of_mart(bench: Bench, mart: TpchMart, writes: Iterator[str]) -> Result:
    mart.create(bench.db)
    with bench.db.connect() as ours, bench.db.connect() as reader:
        runs = Runs(ours, mart)

        def after_a_batch() -> float:
            ours.execute(next(writes))
            return runs.timed()

        full_query = partial(timed_query, reader, mart.query())
        seconds = bench.race({"full query": full_query, "late_arrival": after_a_batch})
        # One more batch comes between the checks, so one has the orders deleted and one has not.
        mart.verify(bench.db)
        ours.execute(next(writes))
        ours.execute(mart.reconcile)
        mart.verify(bench.db)
    mart.drop(bench.db)
    figure = seconds.ratio("late_arrival", "full query", DEAREST)
    return Result(f"query {mart.number}", seconds, [figure], [f"method: {runs.methods}"])


def all_queries(bench: Bench) -> list[Result]:
    writes = batches()
    with loaded(bench.db, SCALE_FACTOR * bench.scale):
        results = [_of_mart(bench, mart, writes) for mart in marts()]
    dear = sum(result.figures[0].value > CHEAP for result in results)
    summary = Figure(f"queries that cost more than {CHEAP}", dear, MAY_BE_DEAR)
    return [*results, Result("all queries", {}, [summary])]


WORKLOADS: dict[str, Workload] = {"tpch": all_queries}
