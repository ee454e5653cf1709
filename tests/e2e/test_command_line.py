"""What all commands have in common: help, slips of the finger, terminals and pipes."""
import os
import re
import signal

import pytest

from harness import ROOT, TARE
from made_up import made_up
from terminal import Terminal

EVERYTHING = ROOT / "tests/profiles/format-1.tare"


def terms(help_text, section):
    return re.findall(r"^  (\S+)", help_text.split(f"{section}:\n")[1].split("\n\n")[0], re.M)


def on_terminal(here, columns, *arguments, env=None):
    env = {"TERM": "xterm", "NO_COLOR": "1", **(env or {})}
    with Terminal(columns) as terminal:
        process = here.start(TARE, *arguments, stdout=terminal.device, stderr=None, env=env)
        text = terminal.text_to_the_end()
        assert process.wait() == 0
        return text


def widest(text):
    return max(map(len, text.splitlines()))


def test_every_command_has_help_with_examples_that_fits(here):
    assert widest(here.tare("--help").stdout) <= 80
    for command in terms(here.tare("--help").stdout, "Commands"):
        text = on_terminal(here, 80, command, "--help")
        assert f"tare {command}" in text.split("Examples:\n")[1] and widest(text) <= 80, command
        assert text.split() == here.tare("help", command).stdout.split()


def test_every_view_fits_a_terminal(here):
    for view in terms(here.tare("report", "--help").stdout, "Views"):
        assert widest(on_terminal(here, 80, "report", EVERYTHING, "--view", view, "--top", 20)) <= 80, view


def test_a_narrow_table_spares_columns_before_names_and_says_so(here):
    made_up(here, "profile.tare", "solver", sql="""
        UPDATE function SET name = 'linear_algebra::dot(double const*, double*, unsigned long)' WHERE name = 'dot';
        UPDATE function SET name = 'libwith_a_very_long_name.so.1.2.3+0x1a2b' WHERE name = 'relax'""")
    narrow, wide = (on_terminal(here, columns, "report", "--view", "functions") for columns in (72, 200))
    assert "linear_algebra::dot(" in narrow and "…+0x1a2b" in narrow and "no room for" in narrow
    assert "mean_s" not in narrow.splitlines()[0] and widest(narrow) <= 72
    assert "mean_s" in on_terminal(here, 72, "report", "--sort", "mean_s").splitlines()[0]
    assert "unsigned long)" in wide and "no room" not in wide


def test_prose_wraps_and_wide_letters_line_up(here):
    words = "all of these words are needed to understand the message " * 3
    text = on_terminal(here, 40, "report", EVERYTHING, "--sql", f"SELECT 1 AS n, '{words}' AS message")
    assert text.split() == ["n", "message", "1", *words.split()] and widest(text) <= 40
    text = here.tare("report", EVERYTHING, "--sql", "SELECT '計算' AS name, 1 AS n UNION ALL SELECT 'abcd', 2").stdout
    assert text.splitlines() == ["name  n", "計算  1", "abcd  2"]


def test_a_reading_takes_the_unit_of_its_row(here):
    rows = "SELECT 86926799 AS value, 'ns' AS unit UNION ALL SELECT 4194304, 'bytes' UNION ALL SELECT 1234, 'J'"
    text = here.tare("report", EVERYTHING, "--sql", rows).stdout
    assert text.split() == "value unit 86.9 ms 4.00 MiB 1,234 J".split()


@pytest.mark.parametrize("env, bold", [
    ({"NO_COLOR": ""}, True), ({}, False), ({"NO_COLOR": "", "TERM": "dumb"}, False)])
def test_colour_is_for_terminals_that_want_it(here, env, bold):
    assert ("\x1b" in on_terminal(here, 80, "report", EVERYTHING, env=env)) == bold
    assert "\x1b" not in here.tare("report", EVERYTHING, env={"TERM": "xterm", **env}).stdout


@pytest.mark.parametrize("arguments", [
    ["--help"], ["report", EVERYTHING], ["export", EVERYTHING, "--to", "chrome"], ["view", EVERYTHING, "-o", "-"],
    ["diff", "a.tare", "a.tare"], ["list", "events"]], ids=lambda arguments: arguments[0])
def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(here, arguments):
    made_up(here, "a.tare", "solver")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed, open("/dev/full", "w") as full:
        assert here.tare(*arguments, stdout=closed, status=-signal.SIGPIPE).stderr == ""
        assert here.tare(*arguments, stdout=closed, restore_signals=False).stderr == ""  # Python ignores SIGPIPE.
        assert "No space left" in here.tare(*arguments, stdout=full, status=2).stderr


@pytest.mark.parametrize("arguments, status, advice", [
    (["recrod"], 2, "did you mean record?"),
    (["/bin/true"], 2, "'tare record -- /bin/true'"),
    (["record", "--bugdet", "5", "true"], 125, "did you mean --budget"),
    (["record", "-output", "x", "true"], 125, "did you mean --output"),
    (["record", "--runs", "3", "true"], 125, "go with --validate"),
    (["record", "--delay", "soon", "true"], 125, "such as 200ms"),
    (["cache", "--branch-sim=maybe", "true"], 125, "yes or no"),
    (["report", "functions"], 2, "did you mean --view functions?"),
    (["report", EVERYTHING, "--view", "cache_lines"], 2, "did you mean cache-lines"),
    (["report", EVERYTHING, "--view", "functions", "--sort", "cals"], 2, "did you mean calls"),
    (["report", EVERYTHING, "--view", "functions", "-f", "typo"], 0, "no function 'typo'"),
    (["report", EVERYTHING, "--sql", "SELECT 1", "--top", "1"], 2, "LIMIT"),
    (["report", EVERYTHING, "--sql", "SELECT 1; SELECT 2"], 2, "one query"),
])
def test_a_slip_gets_advice(here, arguments, status, advice):
    assert advice in here.tare(*arguments, status=status).stderr
    assert not list(here.path.iterdir())


def test_an_export_does_not_replace_its_profile(here):
    made_up(here, "profile.tare", "solver")
    assert "is the profile" in here.tare("export", "--to", "folded", "-o", "./profile.tare", status=2).stderr
    assert here.view("summary")[0]["wall_s"] == 10.2


@pytest.mark.parametrize("flag, simulated", [("--branch-sim=yes", True), ("--branch-sim=no", False)])
def test_the_last_line_names_a_command_that_works(here, flag, simulated):
    said = here.tare("cache", flag, "-o", "my run.tare", "true").stderr
    command = re.search(r"'tare (report .*)' shows", said)[1]
    assert ("Bcm" in here.run("sh", "-c", f'"$0" {command}', TARE).stdout) == simulated


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_function_list_from_any_editor(here, encoding):
    (here.path / "list").write_bytes("malloc\r\n\r\n# the other\r\n  free  # too\r\n".encode(encoding))
    listed = here.tare("list", "functions", "--functions-from", "list", "--format", "csv", "true").stdout
    assert {line.split(",")[1] for line in listed.splitlines() if "libc.so" in line} == {"malloc", "free"}


@pytest.mark.parametrize("command, mebibytes, status, suffices", [
    ("record", 60, 0, True), ("record", 5, 0, False), ("cache", 600, 0, True), ("cache", 5, 125, False)])
def test_a_limit_on_file_sizes_is_met_or_named(here, command, mebibytes, status, suffices):
    program = here.build("awkward/tiny_thread_stacks.c")
    result = here.run("prlimit", f"--fsize={mebibytes << 20}", TARE, command, "-q", program, status=status)
    assert ("ulimit -f" in result.stderr) != suffices
    assert status or result.stdout == here.run(program).stdout
