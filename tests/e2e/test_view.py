"""The files that tare view writes. What they show is tested in tests/web/."""
from harness import wait_until
from made_up import made_up

NO_DISPLAY = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}


def test_the_page_goes_beside_the_profile_and_is_opened(here):
    made_up(here, "run.tare", "solver")
    browser = here.path / "browser"
    browser.write_text('#!/bin/sh\necho "$@" > opening && mv opening opened\n')
    browser.chmod(0o755)
    assert "wrote run.html" in here.tare("view", "run.tare", env={"BROWSER": str(browser)}).stderr
    wait_until((here.path / "opened").exists)
    assert (here.path / "opened").read_text() == f"{(here.path / 'run.html').resolve()}\n"
    again = here.tare("view", "run.tare", env=NO_DISPLAY).stderr
    assert "wrote run.html" in again and "no display" in again


def test_nothing_of_the_users_is_replaced(here):
    made_up(here, "index.tare", "solver")
    (here.path / "index.html").write_text("mine")
    said = here.tare("view", "index.tare", env={**NO_DISPLAY, "TMPDIR": str(here.path)}).stderr
    [page] = here.path.glob("tare-*.html")
    assert str(page) in said and (here.path / "index.html").read_text() == "mine"
    assert "is the profile" in here.tare("view", "index.tare", "-o", "index.tare", status=2).stderr
    assert here.view("summary", "index.tare")[0]["wall_s"] == 10.2


def test_a_profile_cannot_pull_in_a_local_file(here):
    secret = here.path / "secret.c"
    secret.write_text("the password\n")
    made_up(here, "p.tare", "solver", "cache", sql=f"UPDATE source_file SET path = '{secret}' WHERE id = 2")
    page = here.tare("view", "p.tare", "-o", "-").stdout
    assert str(secret) in page and "sweep()" in page and "the password" not in page


def test_hostile_names_leave_valid_text_and_no_markup(here):
    here.tare("view", made_up(here, "p.tare", "solver", "devices", "cache", "hostile"), "-o", "page.html")
    page = (here.path / "page.html").read_text(encoding="utf-8", errors="strict")
    assert "onerror" in page and "<img" not in page and "<!--" not in page and "\x1b" not in page


def test_bad_input_names_its_cause(here):
    made_up(here, "p.tare", "solver")
    assert "profile.tare" in here.tare("view", status=2).stderr
    assert "two to compare" in here.tare("view", "p.tare", "p.tare", "p.tare", status=2).stderr
    assert "missing/page.html" in here.tare("view", "p.tare", "-o", "missing/page.html", status=2).stderr
