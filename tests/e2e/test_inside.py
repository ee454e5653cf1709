"""What probes and the agent do inside a program that is unusual about its code, registers, signals or limits."""
import pytest


def test_code_that_moves_to_other_pages_keeps_its_names_and_counts(here):
    here.tare("record", here.build("probes/moved_code.c"), "copy")
    rows = here.named("functions")
    assert (rows["grind"]["calls"], rows["grind"]["calls_exact"]) == (200, True)
    assert rows["grind"]["self_samples"] > 0 and not [row for row in rows.values() if row["module"] == "[jit]"]


def test_folded_functions_share_a_row_that_names_them_all(here):
    (here.path / "app.c").write_text("""
        __attribute__((noipa)) long area(long w, long h) { return (w * h << 3) ^ 77; }
        __attribute__((noipa)) long price(long n, long p) { return (n * p << 3) ^ 77; }
        __attribute__((noipa)) long solve(long x) { return x * 1000003; }
        __attribute__((weak, alias("solve"))) long solve_it(long x);
        int main(void) { area(1, 2); price(3, 4); price(5, 6); solve(7); }""")
    here.run("gcc", "-O2", "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all", "app.c")
    here.tare("record", "-F", "0", "-f", "price", "-f", "solve", "./a.out")
    assert {name: row["calls"] for name, row in here.named("functions").items()} == {"area | price": 3, "solve": 1}


def test_probes_in_children_that_are_not_followed_are_not_taken_for_generated_code(here):
    here.tare("record", here.build("probes/busy_children.c"))
    assert not [row for row in here.view("functions") if row["module"] == "[jit]"]


@pytest.mark.parametrize("level", [[], ["--count-only"]])
def test_a_signal_handler_finds_its_way_from_inside_a_probe(here, level):
    program = here.build("probes/looks_at_interrupted.c")
    assert here.tare("record", "-F", "0", "--budget", "none", *level, program).stdout == "0 0 0 0 0 0\n"
