"""RAPL, against a stand-in for the kernel's powercap tree."""
import pytest

from devices import CUDA_INCLUDE, RECORD, column, needs, needs_opencl, query
from harness import PROGRAMS
from made_up import made_up

RANGE = 100_000_000


@pytest.fixture
def powercap(here):
    zones = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core", "intel-rapl:0:1": "dram"}
    for zone, name in zones.items():
        (here.path / zone).mkdir()
        for file, value in ("name", name), ("energy_uj", 90_000_000), ("max_energy_range_uj", RANGE):
            (here.path / zone / file).write_text(f"{value}\n")
    return {"TARE_POWERCAP": str(here.path)}


def set_counter(zone, microjoules):
    return f"echo {microjoules} > next; mv next intel-rapl:{zone}/energy_uj"


def test_counters_wrap_around(here, powercap):
    steps = [set_counter("0", 95_000_000), "sleep 0.1", set_counter("0", 20_000_000), set_counter("0:1", 92_000_000)]
    here.tare(*RECORD, "sh", "-c", "; ".join(steps), env=powercap)
    energy = {name: row for name, row in here.named("counters").items() if row["unit"] == "J"}
    assert {name: round(row["value"], 6) for name, row in energy.items()} == {
        "energy:::package-0": 30, "energy:::dram-0": 2}
    assert not energy["energy:::package-0"]["value_exact"]
    series = query(here, "SELECT time_s, value FROM counter_series JOIN counter ON id = counter "
                         "WHERE name = 'power:::package-0' ORDER BY time_s")
    starts = [0] + [point["time_s"] for point in series]
    assert sum(point["value"] * (point["time_s"] - start) for point, start in zip(series, starts)) == pytest.approx(30)


@needs("libtare-cuda.so", CUDA_INCLUDE / "nvtx3")
def test_regions_get_their_share(here, powercap):
    here.run("gcc", "-pthread", "-isystem", CUDA_INCLUDE, PROGRAMS / "devices/nvtx.c", "-o", "nvtx")
    here.tare(*RECORD, "./nvtx", set_counter("0", "$(($(cat intel-rapl:0/energy_uj) + 1000000))"), env=powercap)
    regions = here.named("regions")
    total = here.named("counters")["energy:::package-0"]["value"]
    assert total == pytest.approx(3)
    assert 0 < regions["inner µ"]["energy_j"] <= regions["outer"]["energy_j"] + 1e-9 <= total + 2e-9


@needs_opencl
def test_no_meter_is_not_zero(here):
    here.tare(*RECORD, here.build("devices/opencl.c"), "basics", env={"TARE_POWERCAP": str(here.path)})
    package = here.named("counters")["energy:::package"]
    assert package["value"] is None and "no RAPL zones" in package["not_measured"]
    assert here.named("kernels")["add"]["energy_j"] is None


def test_runs_that_share_a_meter_count_its_energy_once(here):
    # All draw 10 W for 10 s. The second overlaps the first by 8 s, the third is elsewhere, and the last later.
    for name, host, start, gpu in ("a", "x", 0, "G"), ("b", "x", 2, "H"), ("c", "y", 0, "G"), ("d", "x", 50, "G"):
        made_up(here, f"{name}.tare", sql=f"""
            INSERT INTO run (id, kind, command, host, started_at, wall_s)
            VALUES (1, 'record', 'app', '{host}', {start}, 10);
            INSERT INTO counter (id, name) VALUES (1, 'energy:::package-0'), (2, 'energy:::gpu-0');
            INSERT INTO counter_value (run, counter, value, exact) VALUES (1, 1, 100, 0), (1, 2, 100, 0);
            INSERT INTO energy_meter VALUES (1, 2, '{gpu}', 0, 10)""")
    here.tare("merge", "a.tare", "b.tare", "c.tare", "d.tare", "-o", "profile.tare")
    assert column(here, "counters", "name", "value") == {"energy:::package-0": 320, "energy:::gpu-0": 400}


def test_kernels_and_regions_split_a_shared_meter(here):
    # Each GPU draws 10 W. The first two runs share one, and are both busy for 2 of their 4 s. The third has its own.
    for name, start, gpu in ("a", 0, "G"), ("b", 2, "G"), ("c", 0, "H"):
        made_up(here, f"{name}.tare", sql=f"""
            INSERT INTO run (id, kind, command, host, started_at, wall_s)
            VALUES (1, 'record', 'app', 'x', 1.8e9 + {start}, 10);
            INSERT INTO counter (id, name) VALUES (1, 'energy:::gpu-0');
            INSERT INTO counter_value (run, counter, value, exact) VALUES (1, 1, 100, 0);
            INSERT INTO energy_meter VALUES (1, 1, '{gpu}', 0, 10);
            INSERT INTO device (id, run, api, name, ordinal) VALUES (1, 1, 'CUDA', 'GPU', 0);
            INSERT INTO device_meter VALUES (1, '{gpu}');
            INSERT INTO device_activity VALUES (1, 0, 2, 2, 0), (1, 2, 4, 2, 0);
            INSERT INTO device_work (run, device, kind, name, count, timed, total_s, energy_j)
            VALUES (1, 1, 'kernel', '{name}', 1, 1, 4, 40), (1, NULL, 'region', 'all', 1, 1, 10, 100)""")
    here.tare("merge", "a.tare", "b.tare", "c.tare", "-o", "profile.tare")
    assert column(here, "kernels", "name", "energy_j") == pytest.approx({"a": 30, "b": 30, "c": 40})
    assert here.named("regions")["all"]["energy_j"] == pytest.approx(here.named("counters")["energy:::gpu-0"]["value"])
