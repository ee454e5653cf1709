"""Ranks of parallel jobs: under real launchers, and under the variables that others set."""
import os
import shutil

import pytest

from harness import PROGRAMS, TARE

LAUNCHERS = {"openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"],
             "mpich": ["mpirun.mpich"]}


@pytest.fixture(params=LAUNCHERS)
def mpi(request):
    if not shutil.which(f"mpicc.{request.param}"):
        pytest.skip(f"{request.param} is not installed")
    return request.param


def slurm(rank, count, job=100, **more):
    return {"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": str(count), "SLURM_JOB_ID": str(job),
            "SLURM_STEP_ID": "0", **more}


def record(here, env, *command, status=0):
    return here.tare("record", "-o", "job.tare", *(command or ["true"]), env=env, status=status)


def ranks(here, profile="job.tare"):
    return [row["rank"] for row in here.view("ranks", profile)]


@pytest.mark.parametrize("inside", [True, False], ids=["tare inside", "tare outside"])
def test_ranks_add_up_and_are_kept_apart(here, mpi, inside):
    here.run(f"mpicc.{mpi}", "-O2", "-g", PROGRAMS / "uneven_ranks.c", "-o", "app")
    launcher = [*LAUNCHERS[mpi], "-n", 3]
    tare = [TARE, "record", "-o", "job.tare", "-F", 0, "--budget", "none", "-f", "step", "-f", "nap", "-f", "@mpi"]
    here.run(*(launcher + tare if inside else tare + launcher), "./app")
    assert here.named("functions", "job.tare")["step"]["calls"] == 600
    assert ranks(here) == [0, 1, 2] and here.view("lost-ranks", "job.tare") == []
    spread = here.named("imbalance", "job.tare")
    assert [spread["step"][f"calls_{which}"] for which in ("min", "mean", "max")] == [100, 200, 300]
    assert (spread["nap"]["slowest_rank"], spread["nap"]["imbalance_pct"]) == (2, pytest.approx(200))
    assert spread["MPI_Barrier"]["calls_min"] >= 1
    assert all(0 < row["mpi_s"] < row["wall_s"] for row in here.view("ranks", "job.tare"))


def test_the_cache_simulator_writes_a_file_a_rank(here):
    for rank in 0, 1:
        summary = here.tare("cache", "-o", "job.tare", "true", env=slurm(rank, 2)).stderr
        assert ("Wrote job.tare;" in summary) == (rank == 0)
    assert ranks(here) == [0, 1]
    one = sum(row["Ir"] for row in here.view("cache", next((here.path / "job.tare").iterdir())))
    assert sum(row["Ir"] for row in here.view("cache", "job.tare")) == pytest.approx(2 * one, rel=0.01)


def test_a_rerun_with_fewer_ranks_stands_alone(here, mpi):
    for count in 3, 2, 2:
        summary = here.run(*LAUNCHERS[mpi], "-n", count, TARE, "record", "-o", "job.tare", "true").stderr
        assert summary.count("Wrote job.tare;") == 1 and "missing" not in summary
        assert ranks(here) == list(range(count)) and len(os.listdir(here.path / "job.tare")) == count
        assert here.view("lost-ranks", "job.tare") == []
    launches = {row["launch"] for name in ("job.tare", "job.tare.old") for row in here.view("ranks", name)}
    assert len(launches) == 2 and ranks(here, "job.tare.old") == [0, 1]


@pytest.mark.parametrize("env", [slurm(2, 4), {"PMIX_RANK": "2", "PMIX_NAMESPACE": "a"},
                                 {"PMI_RANK": "2", "PMI_SIZE": "4"},
                                 {**slurm(0, 1), "OMPI_COMM_WORLD_RANK": "2", "OMPI_COMM_WORLD_SIZE": "4"}])
def test_the_rank_comes_from_the_innermost_launcher(here, env):
    assert record(here, env).stderr.count("Wrote") == 0
    assert [(row["rank"], row["host"]) for row in here.view("ranks", "job.tare")] == [(2, os.uname().nodename)]


@pytest.mark.parametrize("env", [{"SLURM_PROCID": "0", "SLURM_NTASKS": "4", "SLURM_JOB_ID": "1"},
                                 slurm(0, 1, SLURM_STEP_ID="4294967290"), slurm(0, 1, SLURM_PTY_PORT="1"),
                                 {"PMI_RANK": "junk"}, {"SGE_TASK_ID": "undefined"}, {"LSB_JOBINDEX": "0"}])
def test_batch_scripts_and_shells_are_not_ranks(here, env):
    record(here, env)
    assert (here.path / "job.tare").is_file() and ranks(here) == []


PTY_SHELL = slurm(0, 1, SLURM_PTY_PORT="4000", SLURM_NTASKS="1")
PMIX_STEP = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.100.0"}
PMI2_STEP = {"PMI_RANK": "0", "PMI_SIZE": "1", "PMI_JOBID": "100.0"}


@pytest.mark.parametrize("options", [[], ["-pmi-port"]])
@pytest.mark.parametrize("outer", [{**PTY_SHELL, **PMIX_STEP}, {**slurm(0, 1), **PMI2_STEP},
                                   {"PMIX_RANK": "0", "PMIX_NAMESPACE": "a"}])
def test_mpich_inside_another_job(here, outer, options):
    if not shutil.which("mpiexec.mpich"):
        pytest.skip("mpich is not installed")
    here.run("mpiexec.mpich", "-launcher", "fork", "-hosts", "localhost", *options, "-n", 3,
             TARE, "record", "-o", "job.tare", "true", env=outer)
    assert ranks(here) == [0, 1, 2]


@pytest.mark.parametrize("plugin", [{}, PMIX_STEP, PMI2_STEP])
def test_srun_from_an_interactive_shell(here, plugin):
    record(here, {**PTY_SHELL, **plugin})
    assert (here.path / "job.tare").is_file()
    for rank in 1, 2, 0:
        record(here, {**PTY_SHELL, **plugin, **slurm(rank, 3, SLURM_STEP_ID="1")})
    assert ranks(here) == [0, 1, 2]


@pytest.mark.parametrize("is_task", [False, True])
def test_a_shell_in_a_step_of_several_tasks_is_not_a_rank(here, is_task):
    master, terminal = os.openpty()
    script = f'export SLURM_TASK_PID={"$$" if is_task else 1}; exec "$0" record -q -o job.tare true > "$1"'
    here.run("sh", "-c", script, TARE, os.ttyname(terminal), env=slurm(0, 4, SLURM_PTY_PORT="4000"))
    os.close(master)
    os.close(terminal)
    assert ranks(here) == ([0] if is_task else [])


@pytest.mark.parametrize("rank_name, job_name", [("PMI_RANK", "I_MPI_HYDRA_UUID"), ("ALPS_APP_PE", "ALPS_APP_ID"),
                                                 ("PMIX_RANK", "PMIX_NAMESPACE")])
def test_two_launches_in_one_allocation_do_not_mix(here, rank_name, job_name):
    for job, started in ("41", [0, 1, 2]), ("42", [1, 0]):
        for rank in started:
            record(here, {**slurm(0, 3), rank_name: str(rank), job_name: job})
    assert ranks(here) == [0, 1] and ranks(here, "job.tare.old") == [0, 1, 2]


def test_lost_ranks_are_named_and_the_rest_report(here):
    for rank in 0, 2, 3:
        record(here, slurm(rank, 8))
    record(here, slurm(1, 8), "sh", "-c", "kill -9 $$", status=-9)
    record(here, slurm(4, 8), "sh", "-c", "until [ -e job.tare/rank-0004.*.tare ]; do sleep 0.1; done; kill -9 $PPID",
           status=-9)
    damaged, = (here.path / "job.tare").glob("rank-0002.*")
    damaged.write_bytes(damaged.read_bytes()[:2000])
    assert ranks(here) == [0, 1, 3, 4]
    merge = here.tare("merge", "job.tare", "-o", "all.tare").stderr
    for text in merge, here.tare("report", "job.tare").stdout, here.tare("report", "all.tare").stdout:
        assert "missing: ranks 2, 5-7\nkilled: rank 1\ncut off: rank 4\n" in text and damaged.name in text


def test_a_rerun_whose_rank_0_died_does_not_mix_either(here):
    for rank in range(3):
        record(here, slurm(rank, 3))
    record(here, slurm(1, 3, job=101))
    for path in (here.path / "job.tare").glob("rank-0002.*"):
        path.touch()
    assert ranks(here) == [1]
    assert "left out 3 files of earlier jobs" in here.tare("report", "job.tare").stdout


@pytest.mark.parametrize("parallel", [False, True])
def test_tasks_of_an_array_never_overwrite_each_other(here, parallel):
    for array, task in (50, 1), (60, 1), (60, 2), (60, 3):
        env = {"SLURM_ARRAY_JOB_ID": str(array), "SLURM_ARRAY_TASK_ID": str(task)}
        record(here, {**env, **(slurm(0, 1, job=array + task) if parallel else {})}, "true", f"{array}_{task}")
    assert len(os.listdir(here.path / "job.tare")) == 4
    assert [row["command"] for row in sorted(here.view("processes", "job.tare"), key=lambda row: row["command"])] == [
        "true 60_1", "true 60_2", "true 60_3"]


def test_a_file_and_a_folder_replace_each_other(here):
    record(here, {})
    for process in [here.start(TARE, "record", "-o", "job.tare", "true", env=slurm(rank, 6)) for rank in range(6)]:
        process.communicate()
        assert process.returncode == 0
    assert ranks(here) == list(range(6)) and (here.path / "job.tare.old").is_file()
    record(here, {})
    assert ranks(here) == [] and ranks(here, "job.tare.old") == list(range(6))


def test_other_files_in_the_folder_are_left_alone(here):
    (here.path / "job.tare").mkdir()
    (here.path / "job.tare" / "notes.txt").write_text("mine")
    for job in range(3):
        record(here, slurm(0, 1, job))
    assert "Is a directory" in record(here, {"TMPDIR": str(here.path)}, status=125).stderr
    assert (here.path / "job.tare" / "notes.txt").read_text() == "mine"


def test_imbalance_of_known_times(here):
    for rank, seconds in enumerate([1.0, 5.0, None]):
        record(here, slurm(rank, 3))
        database = here.edit(next((here.path / "job.tare").glob(f"rank-000{rank}.*")))
        database.executescript("""INSERT INTO module VALUES (9000, '/app', '', 'app');
                                  INSERT INTO function VALUES (9000, 9000, 1, 'solve')""")
        if seconds:
            database.executescript(f"""INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low,
                timed_calls, time_exact, total_s, self_s) VALUES (1, 9000, 6, 1, 6, 6, 1, {seconds}, {seconds / 2})""")
        database.close()
    solve = here.named("imbalance", "job.tare")["solve"]
    expected = {"min_s": 0, "mean_s": 2, "max_s": 5, "imbalance_pct": 150, "slowest_rank": 1, "ranks": 2,
                "self_max_s": 2.5, "calls_min": 0, "calls_mean": 4, "calls_max": 6}
    assert {column: solve[column] for column in expected} == expected


@pytest.mark.parametrize("apart", [True, False], ids=["a run each", "one run"])
def test_imbalance_by_samples(here, apart):
    here.tare("record", "-q", "-F", 0, "-x", "*", "true")
    database = here.edit("profile.tare")
    database.executescript("""INSERT INTO module VALUES (90, '/app', '', 'app');
        INSERT INTO function VALUES (90, 90, 1, 'outer'), (91, 90, 2, 'inner');
        INSERT INTO stack VALUES (90, NULL, 90), (91, 90, 91), (92, 91, 91)""")
    for rank, (outer, inner) in enumerate([(1, 2), (1, 6)]):
        row, run = 90 + rank, 90 + rank if apart else 1
        database.executescript(f"""
            INSERT INTO run (id, kind, command, rank) SELECT {row}, 'record', '', {rank} WHERE {apart};
            INSERT INTO process (id, run, rank) VALUES ({row}, {run}, {'NULL' if apart else rank});
            INSERT INTO thread (id, process) VALUES ({row}, {row});
            INSERT INTO sample_stack VALUES ({row}, 90, 1, {outer}e6, 0), ({row}, 92, 1, {inner}e6, 0);
            INSERT OR IGNORE INTO sample_function VALUES ({run}, 90, 1, 2, {outer}e6, {outer + inner}e6, 0),
                                                         ({run}, 91, 1, 1, {inner}e6, {inner}e6, 0)""")
    database.close()
    columns = "min_s", "mean_s", "max_s", "self_max_s", "slowest_rank", "calls_max", "time_from"
    assert {name: [row[column] for column in columns] for name, row in here.named("imbalance").items()} == {
        "outer": [3, 5, 7, 1, 1, None, "samples"], "inner": [2, 4, 6, 6, 1, None, "samples"]}


@pytest.mark.parametrize("samples, slowest", [(2, None), (2000, 1)])
def test_imbalance_leaves_out_waiting_and_needs_more_than_chance(here, samples, slowest):
    here.tare("record", "-q", "-F", 0, "-x", "*", "true")
    database = here.edit("profile.tare")
    database.executescript("""INSERT INTO module VALUES (90, '/app', '', 'app');
        INSERT INTO function VALUES (90, 90, 1, 'step'), (91, 90, 2, 'MPI_Wait')""")
    for rank, (work, wait) in enumerate([(1, 4), (3, 1)]):
        run = 90 + rank
        database.executescript(f"""INSERT INTO run (id, kind, command, rank) VALUES ({run}, 'record', '', {rank});
            INSERT INTO sample_run VALUES ({run}, 'perf', 1, {samples}, {work + wait}, 0, 0, 0);
            INSERT INTO sample_function VALUES ({run}, 90, 1, 2, {work}e6, {work + wait}e6, {wait}e6),
                                               ({run}, 91, 1, 1, {wait}e6, {wait}e6, {wait}e6)""")
    database.close()
    assert {name: (row["slowest_rank"], row["saving_s"]) for name, row in here.named("imbalance").items()} == {
        "step": (slowest, slowest), "MPI_Wait": (None, None)}


def test_srun_outside_gets_the_form_that_works(here):
    (here.path / "srun").write_text("#!/bin/sh\n")
    (here.path / "srun").chmod(0o755)
    advice = record(here, {}, "./srun", "-p", "test", "-n", "4", "true", "a b").stderr
    assert "./srun -p test -n 4 tare record -o job.tare -- true 'a b'" in advice
