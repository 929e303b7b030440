"""Finding the database that an archive's rows came from, so that they go into no other."""

from ...model.errors import BesomError, Refused, TargetError
from ...targets.base.database import Database
from ...targets.connections import Connections


class OtherDatabase(Refused):
    """No target is known to lead to the database that a run changed."""


def open_origin(
    connections: Connections, name: str, location: str, identity: str | None
) -> Database:
    """Connect to the database that the target `name` reached in a run, at that `location`.

    The candidates are a target at that location, and the one of that name, whatever its URL is now.
    No other target is tried, since a physical copy, such as a staging server that was restored from
    a backup, has the identity of its original. Release 0.1.0 recorded no `identity`, so for its
    runs the location alone decides.
    """
    targets = sorted(connections.targets.values(), key=lambda target: target.name != name)
    at_location = [target.name for target in targets if target.address.location == location]
    candidates = at_location[:1]
    namesake = connections.targets.get(name)
    if identity and namesake and namesake.address.driver.holds == "tables":
        candidates.append(name)
    failures: list[BesomError] = []
    for candidate in dict.fromkeys(candidates):
        try:
            database = connections.open(candidate)
        except (Refused, TargetError) as error:
            failures.append(error)
            continue
        if identity in (None, database.identity):
            return database
    if failures:
        raise failures[0]
    if at_location:
        raise OtherDatabase(
            f"The database at {location} is not the one that '{name}' reached at the time."
            " It was replaced, or the address leads elsewhere now."
        )
    raise OtherDatabase(f"No target leads to {location} any more, where '{name}' led at the time.")
