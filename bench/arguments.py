#!/usr/bin/env python3
"""arguments.py: what it adds to a call to count it by an argument's value, or by its shape."""
from common import TARE, build, print_table, run

REQUESTS = ["--args", "by_number:level", "--args", "by_text:name", "-f", "@blas", "-x", "*", "-F", "0"]


def nanoseconds(*command: object) -> list[float]:
    runs = [[float(word) for word in run(*command, env={"OPENBLAS_NUM_THREADS": "1"}).out.split()] for _ in range(5)]
    return [min(column) for column in zip(*runs)]


def main() -> None:
    program = build("argument_cost", "-lopenblas")
    costs = zip(["An integer", "A string", "The shape of `dgemm_`"], nanoseconds(program),
                *(nanoseconds(TARE, "record", "--budget", budget, *REQUESTS, program) for budget in ("none", "5%")))
    print_table(["Counted by", "Alone", "Added, with no budget", "Added, thinned"],
                [[name, f"{alone:.0f} ns", *(f"{each - alone:.0f} ns" for each in counted)]
                 for name, alone, *counted in costs])


if __name__ == "__main__":
    main()
