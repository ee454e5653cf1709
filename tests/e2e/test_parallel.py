"""MPI and OpenMP, with default options."""
import pytest

from harness import PROGRAMS, TARE, wait_until
from test_jobs import LAUNCHERS


def launch(here, library, count, *command):
    return here.run(*LAUNCHERS[library], "-n", count, *command).stdout


def record(here, library, count, *command):
    return launch(here, library, count, TARE, "record", "-q", "--", *command)


def compile_with(here, compiler, source, *flags):
    here.run(compiler, "-O2", "-g", PROGRAMS / source, "-o", "app", *flags)


def line_of(source, text):
    return next(number for number, line in enumerate((PROGRAMS / source).open(), 1) if text in line)


def messages(here, rank):
    return {(row["name"], row["direction"], row["peer"]): (row["calls"], row["bytes"])
            for row in here.view("messages") if row["rank"] == rank}


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_every_kind_of_message(here, mpi):
    compile_with(here, f"mpicc.{mpi}", "mpi_traffic.c")
    assert record(here, mpi, 3, "./app", 20000) == launch(here, mpi, 3, "./app", 1)
    assert messages(here, 2) == {
        ("MPI_Recv", "received", 0): (2, 320), ("MPI_Mrecv", "received", 1): (1, 9),
        ("MPI_Sendrecv", "sent", 0): (1, 28), ("MPI_Sendrecv", "received", 1): (1, 28),
        ("MPI_Isend", "sent", 0): (8, 64000), ("MPI_Irecv", "received", 1): (8, 64000),
        ("MPI_Startall", "sent", 0): (6, 600), ("MPI_Startall", "received", 1): (6, 600),
        ("MPI_Bcast", "collective", None): (1, 44), ("MPI_Alltoall", "collective", None): (1, 24),
        ("MPI_Gatherv", "collective", None): (1, 12), ("MPI_Ireduce", "collective", None): (1, 20),
        ("MPI_Allreduce", "collective", None): (20000, 320000), ("MPI_Comm_split", "collective", None): (1, 0)}
    first = messages(here, 0)
    assert (first["MPI_Send", "sent", 2], first["MPI_Gatherv", "collective", None]) == ((2, 320), (1, 4))
    assert [(row["from_bytes"], row["to_bytes"], row["calls"]) for row in here.view("message-sizes")
            if row["name"] == "MPI_Send"] == [(64, 127, 1), (128, 255, 1)]
    site = here.named("mpi-sites")["MPI_Allreduce"]
    assert (site["calls"], site["line"]) == (60000, line_of("mpi_traffic.c", "the site"))
    rows = here.tare("report", "--format", "csv", "--sql", "SELECT count(*) FROM mpi_meeting").stdout
    assert int(rows.split()[-1]) == 3 * 256
    assert {row["rank"] for row in here.view("threads")} == {0, 1, 2}


@pytest.mark.parametrize("library, way", [("openmpi", "allreduce"), ("mpich", "reduce"), ("openmpi", "bcast"),
                                          ("mpich", "halo"), ("openmpi", "polling")])
def test_waits_are_charged_to_the_late_rank(here, library, way):
    compile_with(here, f"mpicc.{library}", "mpi_late.c")
    lines = record(here, library, 3, "./app", way).splitlines()
    true = sorted([float(word) for word in line.split()] for line in lines)
    ranks = here.view("ranks")
    if way != "polling":  # where a busy machine takes the core away between the calls too
        assert [row["mpi_s"] for row in ranks] == pytest.approx([in_mpi for _, _, in_mpi in true], abs=0.1)
    assert 0.3 < ranks[0]["wait_s"] < ranks[0]["mpi_s"]
    assert ranks[2]["caused_wait_s"] > 0.6 * (true[0][1] + true[1][1])
    assert max(ranks, key=lambda row: row["caused_wait_s"])["rank"] == 2
    assert next(row["late_rank"] for row in here.view("rank-waits") if row["rank"] == 0) == 2
    assert here.view("late-ranks")[0]["rank"] == 2
    assert "waiting for rank 2" in here.tare("report").stdout.split("\n\n")[0]


@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_a_fortran_call_counts_once_at_its_own_line(here, mpi, binding):
    compile_with(here, f"mpif90.{mpi}", "mpi_fortran.F90", f"-DBINDING={binding}")
    record(here, mpi, 2, "./app")
    assert messages(here, 1) == {("MPI_Recv", "received", 0): (5, 400)}
    assert [(row["calls"], row["line"]) for row in here.view("mpi-sites") if row["name"] == "MPI_Send"] == [
        (5, line_of("mpi_fortran.F90", "MPI_Send"))]


def test_a_handle_that_is_reused_unseen(here):
    compile_with(here, "mpicc.mpich", "mpi_reused_handle.c")
    assert record(here, "mpich", 1, "./app") == "reused\n"


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_handles_that_are_freed_during_a_call(here, mpi):
    compile_with(here, f"mpicc.{mpi}", "mpi_freed_meanwhile.c", "-pthread")
    assert record(here, mpi, 1, "./app") == "3 4\n"
    assert here.named("mpi")["MPI_Ssend"]["calls"] == 1
    assert messages(here, 0) == {("MPI_Mrecv", "received", 0): (1, 8), ("MPI_Comm_dup", "collective", None): (1, 0)}


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_threads_that_are_in_mpi_at_once(here, mpi):
    compile_with(here, f"mpicc.{mpi}", "mpi_threads.c", "-pthread")
    record(here, mpi, 2, "./app")
    assert messages(here, 0) == {("MPI_Isend", "sent", 1): (30, 960), ("MPI_Recv", "received", 1): (30, 960)}
    assert all(0 < row["mpi_pct"] < 100 for row in here.view("ranks"))
    assert here.view("efficiency")[0]["efficiency_pct"] > 1
    assert sum(row["lost_pct"] for row in here.view("losses")) < 100


def test_attaching_to_a_rank(here):
    compile_with(here, "mpicc.openmpi", "mpi_until_told.c")
    job, pid = here.start(*LAUNCHERS["openmpi"], "-n", 2, "./app"), here.path / "rank-1.pid"
    try:
        wait_until(lambda: pid.exists() and pid.read_text())
        here.tare("record", "-p", int(pid.read_text()), "--duration", "2s")
    finally:
        (here.path / "stop").touch()
    assert job.wait(120) == 0
    assert [row["rank"] for row in here.view("ranks")] == [1] and not here.view("lost-ranks")
    assert messages(here, 1)["MPI_Bcast", "collective", None][0] > 0


def test_mpi4py(here):
    record(here, "openmpi", 2, "/usr/bin/python3", "-c", """if True:
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        for _ in range(7):
            world.Recv(bytearray(500), 0) if world.rank else world.Send(bytearray(300), 1)""")
    assert messages(here, 1)["MPI_Recv", "received", 0] == (7, 2100)


def test_a_layer_of_its_own_and_exceptions(here):
    compile_with(here, "mpicxx.openmpi", "mpi_layer.cpp")
    output = record(here, "openmpi", 1, "./app")
    assert output == launch(here, "openmpi", 1, "./app") and output.count("thrown") == 3
    assert here.named("mpi")["MPI_Barrier"]["calls"] == 3


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_regions(here, compiler):
    compile_with(here, compiler, "openmp_regions.c", "-fopenmp")
    assert here.tare("record", "-q", "./app").stdout == here.run("./app").stdout
    by_line = {row["line"]: row for row in here.view("parallel-regions")}
    uneven, barriers, critical, tasks, short, captures = (
        by_line[line_of("openmp_regions.c", f"// {name}")]
        for name in ("uneven", "barriers", "critical", "tasks", "short", "captures"))
    assert [row["entries"] for row in (uneven, barriers, short, captures)] == [2, 1, 300, 1]
    assert (uneven["name"], uneven["threads"], short["threads"]) == ("main", 2, 1)
    assert uneven["elapsed_s"] >= 0.3 and uneven["serial_before_s"] >= 0.2
    for row, column, working_s in (uneven, "barrier_s", 0.2), (barriers, "barrier_s", 0.15), (critical, "lock_s", 0.15):
        assert working_s <= row["elapsed_s"] - row["imbalance_s"] < working_s + 0.1
        assert 0.03 < row[column] <= row["imbalance_s"]
    assert tasks["imbalance_s"] is None


def test_a_region_at_the_top_of_a_coroutine(here):
    compile_with(here, "clang", "openmp_fiber.c", "-fopenmp")
    assert here.tare("record", "-q", "./app").stdout == here.run("./app").stdout
    assert sorted(row["entries"] for row in here.view("parallel-regions")) == [1, 2000]


def test_a_storm_of_forks_inside_a_region(here):
    compile_with(here, "gcc", "openmp_storm.c", "-fopenmp")
    assert here.tare("record", "-q", "-F", 0, "./app").stdout == "0 failed\n"
    assert here.view("parallel-regions")


def test_an_ompt_tool_sees_what_it_would(here):
    compile_with(here, "clang", "openmp_tool.c", "-fopenmp")
    recording = here.tare("record", "./app")
    assert recording.stdout == here.run("./app").stdout != "" and "OMPT tool" in recording.stderr


def test_a_tree_that_pools_ranks_keeps_the_sums_and_the_late_rank(here):
    compile_with(here, "mpicc.mpich", "mpi_late.c")
    launch(here, "mpich", 3, TARE, "record", "-q", "-f", "meet*", "-f", "main", "./app", "allreduce")
    first, *others = sorted((here.path / "profile.tare").iterdir())
    here.tare("merge", "--keep", 1, *others, "-o", "part.tare")
    here.tare("merge", "--keep", 1, first, "part.tare", "-o", "all.tare")
    assert len({row["rank"] for row in here.view("functions-by-rank", "all.tare")}) == 1
    for view, key, columns in (("functions", "name", ["calls", "probe_total_s", "total_samples", "max_s"]),
                               ("ranks", "rank", ["mpi_s"]), ("summary", "command", ["processes", "threads", "cpu_s"])):
        whole, pooled = (sorted(([row[key], *(round(row[column] or 0, 6) for column in columns)]
                                 for row in here.view(view, name))) for name in ("profile.tare", "all.tare"))
        assert whole == pooled
    whole, pooled = (here.view("late-ranks", name)[0] for name in ("profile.tare", "all.tare"))
    assert (pooled["rank"], pooled["caused_wait_s"]) == (2, pytest.approx(whole["caused_wait_s"], rel=0.01))


def test_tare_outside_the_launcher_misses_no_call(here):
    compile_with(here, "mpicc.openmpi", "mpi_traffic.c")
    here.tare("record", "-q", *LAUNCHERS["openmpi"], "-n", 3, "./app", 5)
    assert [here.named("mpi")[name]["calls"] for name in ("MPI_Init", "MPI_Allreduce")] == [3, 15]
    assert all(row["wait_s"] < row["mpi_s"] for row in here.view("ranks"))
