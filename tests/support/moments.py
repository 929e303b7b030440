"""Doing something at an exact moment of a run, through the product's `RunObserver`."""

from collections import defaultdict

from besom.core.tasks.observer import RunObserver


class Moments(RunObserver):
    """Calls the actions that a test has asked for. A moment is the name of an observer's method."""

    def __init__(self):
        self._once = defaultdict(list)
        self._always = defaultdict(list)

    def add(self, moment, action, *, always):
        assert moment in vars(RunObserver), f"a run has no moment {moment}"
        (self._always if always else self._once)[moment].append(action)

    def _reach(self, moment):
        for action in [*self._once.pop(moment, []), *self._always[moment]]:
            action()

    def after_checks(self):
        self._reach("after_checks")

    def before_export(self, entity):
        self._reach("before_export")

    def before_commit(self, description):
        self._reach("before_commit")

    def after_commit(self):
        self._reach("after_commit")

    def after_saving(self):
        self._reach("after_saving")
