#!/usr/bin/env python3
"""What each operation of our libsde costs beside the system's (libpapi-dev), alone and with a reader."""
import argparse
from statistics import median

from common import TARE, build, print_table, run

OURS = {"LD_PRELOAD": str(TARE.parents[1] / "lib" / "libsde.so.1")}


def duration(nanoseconds: float) -> str:
    for unit, size in ("ms", 1e6), ("us", 1e3):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of each arm; the median counts")
    runs = parser.parse_args().runs
    program = build("sde_costs", "-lsde")
    arms: dict[str, tuple[list[object], dict[str, str]]] = {
        "papi": ([program], {}),
        "ours": ([program], OURS),
        "papi, reader": ([program, "reader"], {}),
        "ours, reader": ([program, "reader"], OURS),
        "ours, tare": ([TARE, "record", "-F", "0", "-x", "*", "--", program], {}),
    }
    samples: dict[str, dict[str, list[float]]] = {}
    for arm, (command, environment) in arms.items():
        for _ in range(runs):
            for line in run(*command, env=environment).out.splitlines():
                operation, cost = line.split("\t")
                samples.setdefault(operation, {}).setdefault(arm, []).append(float(cost))
    medians = {operation: {arm: median(costs) for arm, costs in by_arm.items()}
               for operation, by_arm in samples.items()}

    def beside(costs: dict[str, float], ours: str, theirs: str) -> str:
        return f"{duration(costs[ours])} ({costs[theirs] / costs[ours]:.1f}x)"

    print_table(["Operation", "PAPI's", "Ours", "PAPI's, with a reader", "Ours, with a reader", "Ours, recorded"],
                ([operation, duration(costs["papi"]), beside(costs, "ours", "papi"), duration(costs["papi, reader"]),
                  beside(costs, "ours, reader", "papi, reader"), beside(costs, "ours, tare", "papi")]
                 for operation, costs in medians.items()))


if __name__ == "__main__":
    main()
