"""What a late batch costs: the time to insert it and bring the mart up to date."""

from contextlib import ExitStack
from functools import partial

from bench import batches, by_hand, sales
from bench.batches import Shape
from bench.measure import Bench, Result, Workload

ADDITIVE = "count(*)"
DISTINCT = "count(DISTINCT id)"
MEASURES = {"additive": ADDITIVE, "distinct": DISTINCT}

SHAPES = {
    "few": Shape(100, 3),
    "trickle": Shape(1_000, 30),
    "scattered": Shape(10_000, 90),
}


def against_others(bench: Bench, *, shape: Shape, measure: str) -> Result:
    baseline = batches.hand_written(bench, shape, sales.Mart("baseline", measure), by_hand.baseline)
    entrants = {"late_arrival": batches.extension(bench, shape, measure), "baseline": baseline}
    targets = {"baseline": 1.0}
    if measure == ADDITIVE:
        floor, peers = sales.Mart("floor"), bench.keyless_peers
        entrants["floor"] = batches.hand_written(bench, shape, floor, lambda m, _: by_hand.floor(m))
        entrants |= {peer.extension: batches.of_peer(bench, shape, peer) for peer in peers}
        targets = {"baseline": 0.2} | {peer.extension: 1.0 for peer in peers}
    with ExitStack() as stack:
        seconds = bench.race({name: stack.enter_context(each) for name, each in entrants.items()})

    others = [name for name in seconds if name != "late_arrival"]
    figures = [seconds.ratio("late_arrival", name, targets.get(name)) for name in others]
    return Result(f"{shape}, {measure}", seconds, figures)


WORKLOADS: dict[str, Workload] = {
    f"{kind}-{name}": partial(against_others, shape=shape, measure=measure)
    for kind, measure in MEASURES.items()
    for name, shape in SHAPES.items()
}
