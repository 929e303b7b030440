"""Whether a workspace is being looked after, for people and for monitoring."""

from datetime import datetime

from pydantic import computed_field

from ..base import Model
from ..wording import absolute, counted, listed, size


class Health(Model):
    schedulers: tuple[str, ...]
    workers: dict[str, tuple[str, ...]]
    """Celery's, each with its queues."""
    scheduled: int
    overdue: dict[str, datetime]
    unserved_queues: tuple[str, ...]
    running: int
    queued: int
    failing: tuple[str, ...]
    """Tasks whose last run ended in error."""
    notices: tuple[str, ...]
    archive_bytes: int
    free_bytes: int
    disk_bytes: int

    @computed_field
    @property
    def problems(self) -> list[str]:
        found = ["Schedules exist, but no scheduler is alive."] * bool(
            self.scheduled and not self.schedulers
        )
        found += [f"No worker is alive for the queue {queue}." for queue in self.unserved_queues]
        if self.overdue:
            found.append(
                f"Overdue, since {absolute(min(self.overdue.values()))}: {listed(list(self.overdue))}."
            )
        found += [f"The last run failed: {listed(self.failing)}."] * bool(self.failing)
        short = self.free_bytes < min(self.disk_bytes / 20, 10**10)
        return found + [f"The archives' disk has only {size(self.free_bytes)} left."] * short

    @property
    def facts(self) -> list[tuple[str, str]]:
        workers = [f"{name} ({', '.join(queues)})" for name, queues in self.workers.items()]
        return [
            (
                "Scheduler",
                f"{listed(self.schedulers) or 'none alive'}, for {counted(self.scheduled, 'schedule')}",
            ),
            ("Workers", listed(workers) or "no Celery worker"),
            ("Runs", f"{self.running:,} running, {self.queued:,} queued"),
            ("Overdue", listed(list(self.overdue)) or "nothing"),
            ("Notices", listed(self.notices) or "none open"),
            ("Archives", f"{size(self.archive_bytes)}, with {size(self.free_bytes)} free"),
        ]

    def prometheus(self) -> str:
        gauges = {
            "problems": (len(self.problems), "Things that are wrong, open notices aside."),
            "schedulers_alive": (len(self.schedulers), "Schedulers that have reported lately."),
            "workers_alive": (len(self.workers), "Celery workers that have reported lately."),
            "queues_unserved": (len(self.unserved_queues), "Queues that have no worker."),
            "jobs_scheduled": (self.scheduled, "Processes with a schedule that is not paused."),
            "jobs_overdue": (len(self.overdue), "Processes that are over five minutes late."),
            "runs_running": (self.running, "Runs under way."),
            "runs_queued": (self.queued, "Runs that have yet to start."),
            "tasks_failing": (len(self.failing), "Tasks whose last run ended in error."),
            "notices_open": (len(self.notices), "Suspended cleanups that wait for a decision."),
            "archive_bytes": (self.archive_bytes, "Disk used by undo archives and recorded keys."),
            "archive_free_bytes": (self.free_bytes, "Disk left for them."),
        }
        return "".join(
            f"# HELP besom_{name} {about}\n# TYPE besom_{name} gauge\nbesom_{name} {value}\n"
            for name, (value, about) in gauges.items()
        )
