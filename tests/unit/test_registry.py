"""The registry of the kinds of task, and its agreement with the definitions and the editors."""

import subprocess
import sys
from typing import get_args

import pytest

from besom.core.display.confirmation import question
from besom.core.display.outcomes import headline, tally_grid
from besom.core.model.definitions.process import Runnable, Task
from besom.core.model.errors import Refused
from besom.core.model.results.run import Plan
from besom.core.tasks.registry import KINDS
from besom.tui.screens.editors import EDITORS


def classes_by_kind(annotated_union):
    classes = get_args(get_args(annotated_union)[0])
    return {get_args(cls.model_fields["kind"].annotation)[0]: cls for cls in classes}


def test_the_registry_has_every_definition_and_no_other():
    registered = {name: kind.definition for name, kind in KINDS.items() if kind.definition}
    assert registered == classes_by_kind(Runnable)


def test_every_kind_that_a_process_can_hold_has_an_editor():
    in_processes = {
        name for name, kind in KINDS.items() if kind.definition and not kind.history_process
    }
    assert in_processes == set(classes_by_kind(Task)) == set(EDITORS)


@pytest.mark.parametrize("show", [headline, tally_grid, lambda plan: question([plan])])
def test_an_unknown_kind_is_an_error(show):
    with pytest.raises(Refused, match="knows no kind of task 'shred'"):
        show(Plan(task="nightly/tidy", kind="shred"))


def test_importing_the_display_loads_no_work_and_no_driver():
    script = "import sys, besom.core.display.confirmation; print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    modules = set(printed.stdout.decode().split())
    assert not modules & {"sqlalchemy", "psycopg", "pymysql", "httpx", "besom.core.targets"}
    of_tasks = {name for name in modules if name.startswith("besom.core.tasks.")}
    assert {name.rpartition(".")[2] for name in of_tasks} <= {
        *KINDS,
        "package",
        "registry",
        "kind",
        "wording",
    }
