"""The command line: chooses workloads, starts a server and prints each result as it comes."""

import argparse
import os
import sys
from contextlib import ExitStack
from fnmatch import fnmatchcase

from bench import footprint, late_batches, loads, peers, report, scaling, writes
from bench.measure import Bench, Workload
from bench.sales import WrongMartError
from cluster import Cluster, Settings

WORKLOADS: dict[str, Workload] = (
    writes.WORKLOADS
    | loads.WORKLOADS
    | late_batches.WORKLOADS
    | scaling.WORKLOADS
    | footprint.WORKLOADS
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
        help="multiplies the rows per day, rows per COPY and transactions, but not the late"
        " batches; the targets are for 1 (default)",
    )
    parser.add_argument("--rounds", type=int, default=7, help="samples per median (default: 7)")
    parser.add_argument("--no-peers", action="store_true", help="leave out TimescaleDB and pg_ivm")
    arguments = parser.parse_args()
    if not arguments.scale > 0:
        parser.error("--scale must be above 0")
    if arguments.rounds < 5:
        parser.error("--rounds must be at least 5")
    for pattern in arguments.patterns:
        if not any(fnmatchcase(name, pattern) for name in WORKLOADS):
            parser.error(f"no workload matches {pattern}; --help lists them")
    return arguments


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
        for name, workload in WORKLOADS.items():
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                print(report.render(name, workload(bench)), flush=True)


try:
    main()
except (WrongMartError, loads.WrongLoadError) as error:
    sys.exit(f"error: {error}")
