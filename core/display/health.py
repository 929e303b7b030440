"""A workspace's health in words for people, and as metrics for monitoring."""

from collections.abc import Callable
from operator import attrgetter

from ..model.results.health import Health, TaskFigures
from ..model.units import now
from ..model.wording import counted, listed, size


def health_facts(health: Health) -> list[tuple[str, str]]:
    """Return the labelled values that describe a workspace's health."""
    schedulers = listed(health.schedulers) or "none alive"
    workers = [f"{name} ({', '.join(queues)})" for name, queues in health.workers.items()]
    return [
        ("Scheduler", f"{schedulers}, for {counted(health.scheduled, 'schedule')}"),
        ("Workers", listed(workers) or "no Celery worker"),
        ("Runs", f"{health.running:,} running, {health.queued:,} queued"),
        ("Overdue", listed(list(health.overdue)) or "nothing"),
        ("Notices", listed(health.notices) or "none open"),
        ("Archives", f"{size(health.archive_bytes)}, with {size(health.free_bytes)} free"),
    ]


def prometheus_metrics(health: Health) -> str:
    """Return the health as gauges in Prometheus's text format."""
    gauges = {
        "problems": (len(health.problems), "Things that are wrong, open notices aside."),
        "schedulers_alive": (len(health.schedulers), "Schedulers that have reported lately."),
        "workers_alive": (len(health.workers), "Celery workers that have reported lately."),
        "queues_unserved": (len(health.unserved_queues), "Queues that have no worker."),
        "jobs_scheduled": (health.scheduled, "Processes with a schedule that is not paused."),
        "jobs_overdue": (len(health.overdue), "Processes that are over five minutes late."),
        "runs_running": (health.running, "Runs under way."),
        "runs_queued": (health.queued, "Runs that have yet to start."),
        "tasks_failing": (len(health.failing), "Tasks whose last run ended in error."),
        "tasks_backlogged": (len(health.backlogs), "Tasks whose backlog keeps growing."),
        "notices_open": (len(health.notices), "Suspended cleanups that wait for a decision."),
        "archive_bytes": (health.archive_bytes, "Disk used by undo archives and recorded keys."),
        "archive_free_bytes": (health.free_bytes, "Disk left for them."),
    }
    lines = []
    for name, (value, about) in gauges.items():
        lines += [*_header(name, about), f"besom_{name} {value}"]
    for name, (about, value_of) in _TASK_GAUGES.items():
        lines += _header(name, about)
        for figures in health.tasks:
            value = value_of(figures)
            if value is not None:
                lines.append(f'besom_{name}{{task="{_label(figures.task)}"}} {value}')
    return "\n".join(lines) + "\n"


def _header(name: str, about: str) -> list[str]:
    return [f"# HELP besom_{name} {about}", f"# TYPE besom_{name} gauge"]


def _label(text: str) -> str:
    """Escape the value of a label as Prometheus's text format requires."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _last_success(figures: TaskFigures) -> int | None:
    return int(figures.last_success.timestamp()) if figures.last_success else None


def _age_of_oldest_due(figures: TaskFigures) -> int | None:
    """Return the age in seconds, 0 if no due row is left, and None if the age is not known."""
    if figures.oldest_due:
        return max(0, int((now() - figures.oldest_due).total_seconds()))
    return 0 if figures.remaining == 0 and not figures.held else None


_TASK_GAUGES: dict[str, tuple[str, Callable[[TaskFigures], int | None]]] = {
    "task_last_success_timestamp_seconds": ("When the last successful run ended.", _last_success),
    "task_rows_removed": (
        "Rows that the last run deleted, unlinked or deactivated.",
        attrgetter("removed"),
    ),
    "task_rows_held": ("Due rows that links held in the last run.", attrgetter("held")),
    "task_rows_remaining": ("Due rows that the last run did not get to.", attrgetter("remaining")),
    "task_oldest_due_age_seconds": ("Age of the oldest due row that it left.", _age_of_oldest_due),
}
"""The gauges that each task has, each with its description and the way to its value."""
