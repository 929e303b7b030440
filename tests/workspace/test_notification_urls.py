"""A mistake in one Apprise URL must not silence the others."""

import pytest

from support.besom import cleaner


@pytest.fixture
def notify(besom, shop, monkeypatch):
    """Runs a process that reports its success to these URLs, and gives the run's warnings."""

    def run(urls):
        monkeypatch.setenv("PAGER_URL", urls)
        channel = {"url_env": "PAGER_URL", "events": ["success"]}
        finished = besom.define(shop, cleaner("line"), process={"notify": [channel]}).succeed()
        besom.workspace.schedules.start_due()
        return besom.get(finished).warnings

    return run


@pytest.mark.parametrize(
    ("urls", "position"),
    [
        ("{a} nosuch://hunter2@x {b}", 2),
        ("{a},{b},json:/hunter2", 3),
        ("hunter2 {a}\n{b}", 1),
        ("{a}\nhunter2\n{b}", 2),
    ],
)
def test_the_good_urls_are_paged_once_and_the_bad_one_is_a_warning(
    notify, new_web, caplog, urls, position
):
    pagers = [new_web(), new_web()]
    a, b = (f"json://127.0.0.1:{pager.port}/page" for pager in pagers)
    (warning,) = notify(urls.format(a=a, b=b))
    assert [[path for _, path, _, _ in pager.requests] for pager in pagers] == [["/page"]] * 2
    assert f"left out address {position}," in warning and "hunter2" not in warning + caplog.text


def test_a_variable_without_any_good_url_is_tried_again(notify):
    (warning,) = notify("nosuch://x")
    assert "holds no Apprise URL. It is tried again later" in warning
