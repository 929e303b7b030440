"""A person who watches a run at a terminal is asked about its notice there and then."""

import pytest

from support.besom import COMMAND, purge
from support.terminal import Terminal

pytestmark = pytest.mark.engines("sqlite")
QUESTION = "Release 20 + 40 + 80? Type release or discard"


@pytest.mark.parametrize(
    ("answer", "status", "left", "state"),
    [("release", 0, 20, "released"), ("discard", 3, 40, "discarded"), ("r", 3, 40, "open")],
)
def test_only_a_whole_word_decides(besom, jobs, answer, status, left, state):
    db = jobs(40)
    besom.define(db, purge(guard={}))
    with Terminal([COMMAND, "run", "p"], besom.environment, lines=60) as terminal:
        terminal.expect("Type yes")
        terminal.send("yes\nrelease\n")
        terminal.expect(QUESTION)
        terminal.send(f"{answer}\n")
        terminal.read(30)
        assert terminal.process.wait(30) == status
    assert db.counts("job") == [left]
    assert besom.workspace.notices.get(1).state == state


@pytest.mark.parametrize("option", ["--yes", "--json"])
def test_a_script_is_never_asked(besom, jobs, option):
    besom.define(jobs(40), purge(guard={}))
    with Terminal([COMMAND, "run", "p", option], besom.environment) as terminal:
        terminal.send("yes\n")
        assert b"Type release" not in terminal.read(30)
        assert terminal.process.wait(30) == 3
