"""This service lets a person accept that a target leads to another database than before."""

from ..model.cancellation import Cancellation
from ..model.errors import Refused
from ..model.names import find
from ..model.trust import TrustRequest
from ..store.notices import Notices
from ..store.trust import put_reached, reached_by
from ..targets.connections import Connections
from .service import TARGETS, Service, needs


class TrustService(Service):
    """Trust takes two steps, so that a person accepts the very database that they were shown."""

    @needs(TARGETS)
    def examine(self, name: str, cancellation: Cancellation | None = None) -> TrustRequest:
        """Connect to a target, and return where it leads now and where it led before."""
        with self._reading() as store:
            targets = store.targets()
            target = targets[find(name, targets, "target")]
            before = reached_by(store.connection, target)
        driver = target.address.driver
        if driver.holds != "tables":
            raise Refused(
                f"Target '{target.name}' needs no trust: its driver is {driver.label},"
                " and only a SQL target remembers its database."
            )
        # These connections check no trust, since the point is to see what is not trusted.
        with Connections({target.name: target}, self._directory.owns, cancellation) as connections:
            reached = connections.open(target.name).as_reached()
        return TrustRequest(
            target=target.name,
            url=target.url,
            production=target.production,
            before=before,
            now=reached,
        )

    @needs(TARGETS)
    def accept(self, request: TrustRequest) -> None:
        """Have the target trust the database that `examine` found."""
        with self._writing() as store:
            target = store.targets().get(request.target)
            if target is None or target.url != request.url:
                raise Refused(f"Target '{request.target}' was changed meanwhile. Try again.")
            before = reached_by(store.connection, target)
            if before and before.is_same_as(request.now):
                return
            put_reached(store.connection, target.name, request.now)
            detail = str(request.now)
            if before:
                detail += f", in place of {before}"
                # A notice counted the rows of the other database, so it cannot be released here.
                Notices(store.connection).withdraw_for_target(target.name)
            self._audit(store, "trusted", f"target {target.name}", detail)
