"""tare list events PROGRAM, for software-defined events."""
import json
import shutil

from harness import TARE
from sde_support import HEADERS, LIB, OURS, compile_c, needs_papi

EXAMPLE = TARE.parents[1] / "examples" / "cg"
CG_EVENTS = {"iterations", "products", "final_residual", "residuals",
             *(f"residuals:{part}" for part in ("CNT", "MIN", "Q1", "MED", "Q3", "MAX"))}


def listed(here, program, library):
    rows = json.loads(here.tare("list", "events", "--format", "json", program).stdout)
    prefix = f"sde:::{library}::"
    return {row["name"][len(prefix):]: row["description"] for row in rows if row["name"].startswith(prefix)}


def test_a_librarys_hook_is_called_through_the_program(here):
    events = listed(here, EXAMPLE / "heat", "CG")
    assert set(events) == CG_EVENTS
    assert events["products"] == "Sparse matrix-vector products"


def test_a_library_can_be_listed_by_itself(here):
    shutil.copyfile(EXAMPLE / "libcg.so", here.path / "libcg.so")
    assert set(listed(here, "./libcg.so", "CG")) == CG_EVENTS


def test_a_hook_in_the_program_keeps_main_from_running(here):
    assert listed(here, compile_c(here, "eager", "-DWITH_HOOK", *OURS), "eager") == {"hooked": "From the hook"}


def test_without_a_hook_main_runs_but_changes_nothing(here):
    program = compile_c(here, "eager", *OURS)
    (here.path / "precious").write_text("data")
    assert listed(here, program, "eager") == {"tries": "How often it tried"}
    assert sorted(path.name for path in here.path.iterdir()) == ["eager", "precious"]
    assert (here.path / "precious").read_text() == "data"


def test_a_static_program_is_listed(here):
    assert "level" in listed(here, compile_c(here, "scenes", *HEADERS, "-static", LIB / "libsde.a"), "s")


@needs_papi
def test_a_program_linked_to_papis_libsde_is_listed(here):
    assert listed(here, compile_c(here, "scenes", "-lsde"), "s")["level"] == "How high it stands"


def test_a_hook_from_papi_6_gets_the_table_that_it_expects(here):
    library = compile_c(here, "old_producer", "-shared", "-fPIC", "-Wl,--no-as-needed", "-lc", out="libold.so")
    assert listed(here, library, "old") == {"count": "Still works"}
