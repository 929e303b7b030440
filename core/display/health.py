"""A workspace's health in words for people, and as metrics for monitoring."""

from ..model.results.health import Health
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
        "notices_open": (len(health.notices), "Suspended cleanups that wait for a decision."),
        "archive_bytes": (health.archive_bytes, "Disk used by undo archives and recorded keys."),
        "archive_free_bytes": (health.free_bytes, "Disk left for them."),
    }
    return "".join(
        f"# HELP besom_{name} {about}\n# TYPE besom_{name} gauge\nbesom_{name} {value}\n"
        for name, (value, about) in gauges.items()
    )
