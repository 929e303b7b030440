"""Requests as the first release stored them must stay readable, and keep their keys."""

import pytest

from besom.core.store.request import RunAbout, RunRequest

URL_TARGET = {"name": "app@1a2b3c", "url": "postgresql://ann@db.invalid/app", "password_env": "PW"}
APPROVED = {"fingerprint": "f00d", "entities": [["db", "line"]], "suspends": True}
QUEUED = {"after": ["a"], "outputs": {"a": ["db", "copy"]}, "approved": None}
CHECKED = QUEUED | {"queue": "besom", "turn": 0, "waits_for": {"a": 7}, "warnings": ["Mind it."]}
ONE_OFF = {"after": [], "targets": [URL_TARGET], "approved": APPROVED}
RELEASE = {"after": [], "targets": [], "release": 3, "approved": {"entities": [["db", "line"]]}}
UNDO = {"after": [], "targets": [URL_TARGET], "into": None}


@pytest.mark.parametrize(
    ("stored", "facts"),
    [
        (QUEUED, set()),
        (CHECKED, {"is_remote", "has_turn"}),
        (ONE_OFF, {"promised_to_ask"}),
        (RELEASE, {"is_release"}),
        (UNDO, set()),
        (UNDO | {"into": "moved"}, set()),
    ],
)
def test_a_stored_request_means_what_it_meant(stored, facts):
    request = RunRequest.model_validate(stored)
    names = ("is_remote", "has_turn", "promised_to_ask", "is_release")
    assert {name for name in names if getattr(request, name)} == facts
    assert RunRequest.model_validate(request.to_dict()) == request


@pytest.mark.parametrize("stored", [CHECKED, ONE_OFF, UNDO | {"into": "moved"}])
def test_a_request_is_stored_under_the_same_keys(stored):
    written = RunRequest.model_validate(stored).to_dict()
    assert {key: written.get(key) for key in stored} == stored
    assert None not in written.values()


@pytest.mark.parametrize("stored", [{}, {"file": "a.besom"}, {"undoes": 4}, {"decision": "By ann"}])
def test_what_a_run_is_about_is_stored_as_it_was(stored):
    assert RunAbout.model_validate(stored).to_dict() == stored
