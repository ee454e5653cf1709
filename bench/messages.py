#!/usr/bin/env python3
"""What measuring MPI and OpenMP adds to a call."""
from common import PROGRAMS, TARE, print_table, run

KINDS = [("MPI_Send and MPI_Recv", 2), ("MPI_Irecv, MPI_Isend and MPI_Waitall", 3), ("MPI_Allreduce", 1),
         ("An empty region", 1)]


def least_ns(*prefix: object) -> list[float]:
    runs = [run("mpirun.openmpi", "--allow-run-as-root", "-n", 1, *prefix, "./messages").out.split() for _ in range(5)]
    return [min(map(float, times)) for times in zip(*runs)]


def main() -> None:
    run("mpicc.openmpi", "-O2", "-g", "-fopenmp", PROGRAMS / "messages.c", "-o", "messages")
    alone, measured = least_ns(), least_ns(TARE, "record", "-q", "-F", 0, "-f", "main")
    print_table(["Calls", "Alone", "Added", "Added to each"],
                [[name, f"{own:.0f} ns", f"{whole - own:.0f} ns", f"{(whole - own) / calls:.0f} ns"]
                 for (name, calls), own, whole in zip(KINDS, alone, measured)])


if __name__ == "__main__":
    main()
