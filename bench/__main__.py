"""The command line: chooses workloads, starts a server and prints each result as it comes."""

import argparse
import os
import sys
from contextlib import ExitStack
from fnmatch import fnmatchcase

from bench import (
    busy,
    everyday,
    footprint,
    forecast,
    growth,
    heavy_writes,
    late_batches,
    links,
    live,
    loads,
    long_audit,
    partitions,
    peers,
    rebuilds,
    report,
    scaling,
    tpch,
    writes,
)
from bench.marts import WrongMartError
from bench.measure import Bench, Result, Workload
from cluster import Cluster, Settings

WORKLOADS: dict[str, Workload] = (
    writes.WORKLOADS
    | heavy_writes.WORKLOADS
    | loads.WORKLOADS
    | links.WORKLOADS
    | rebuilds.WORKLOADS
    | late_batches.WORKLOADS
    | scaling.WORKLOADS
    | footprint.WORKLOADS
    | growth.WORKLOADS
    | partitions.WORKLOADS
    | busy.WORKLOADS
    | live.WORKLOADS
    | long_audit.WORKLOADS
    | forecast.WORKLOADS
    | everyday.WORKLOADS
    | tpch.WORKLOADS
)

SETTINGS: Settings = {
    "shared_buffers": "4GB",
    "work_mem": "64MB",
    "synchronous_commit": "off",
    "jit": "off",
    "fsync": "on",
    # Checkpoints are taken between samples, and must not start during one.
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1d",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Prints median ratios of times beside their targets. A wrong mart fails the"
        " run; a missed target does not.",
        epilog="workloads:\n  " + "\n  ".join(WORKLOADS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "patterns", nargs="*", metavar="WORKLOAD", help="a name, or a pattern such as 'copy-*'"
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1.0,
        help="multiplies the rows per day, customers, rows per COPY and transactions, but not"
        " the small batches; the targets are for 1 (default)",
    )
    parser.add_argument("--rounds", type=int, default=7, help="samples per median (default: 7)")
    parser.add_argument("--no-peers", action="store_true", help="leave out the other extensions")
    arguments = parser.parse_args()
    if not arguments.scale > 0:
        parser.error("--scale must be above 0")
    if arguments.rounds < 5:
        parser.error("--rounds must be at least 5")
    for pattern in arguments.patterns:
        if not any(fnmatchcase(name, pattern) for name in WORKLOADS):
            parser.error(f"no workload matches {pattern}; --help lists them")
    return arguments


def run_workload(bench: Bench, name: str) -> list[Result]:
    outcome = WORKLOADS[name](bench)
    results = outcome if isinstance(outcome, list) else [outcome]
    for result in results:
        print(report.render(name, result), flush=True)
    return results


def main() -> None:
    arguments = parse_arguments()
    patterns = arguments.patterns or ["*"]
    with ExitStack() as stack:
        db = stack.enter_context(Cluster(SETTINGS)).create_database("bench")
        others = [] if arguments.no_peers else stack.enter_context(peers.installed(db, SETTINGS))
        bench = Bench(db, arguments.scale, arguments.rounds, others)
        print(
            f"PostgreSQL {bench.db.value('SHOW server_version')}, {os.cpu_count()} cores,"
            f" scale {bench.scale:g}, medians of {bench.rounds}",
            *(f"{peer.extension} {peer.version}" for peer in others),
            sep=", ",
            flush=True,
        )
        everyday_results = []
        for name in WORKLOADS:
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                results = run_workload(bench, name)
                if name in everyday.WORKLOADS:
                    everyday_results += results
        if lines := everyday.summary(bench, everyday_results):
            print("", *lines, sep="\n")


try:
    main()
except (WrongMartError, loads.WrongLoadError) as error:
    sys.exit(f"error: {error}")
