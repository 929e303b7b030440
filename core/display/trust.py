"""The words in which a person is asked to trust a database, and is warned of production."""

from collections.abc import Iterable

from ..model.trust import TrustRequest
from ..model.wording import absolute, listed


def production_warning(targets: Iterable[str]) -> str:
    """Return the line that marks a change to these production targets, or "" if there are none."""
    names = list(dict.fromkeys(targets))
    return f"PRODUCTION: this changes {listed(names, len(names))}." if names else ""


def trust_facts(request: TrustRequest) -> list[tuple[str, str]]:
    """Return the labels and values that show where a target led, and where it leads now."""
    facts = [("URL", request.url)]
    before = request.before
    if before and request.has_changed:
        facts.append(("Before", f"{before} ({before.version}), since {absolute(before.since)}"))
    facts.append(("Now", f"{request.now} ({request.now.version})"))
    return facts


def trust_warning(request: TrustRequest) -> str:
    """Return the line that marks the trust of a production target, or "" for any other."""
    return f"PRODUCTION: {request.target} is a production target." if request.production else ""


def trust_question(request: TrustRequest) -> str:
    """Return the question that asks a person to accept the database."""
    return f"Let every task on {request.target}, scheduled ones too, work on this database?"


def trust_outcome(request: TrustRequest) -> str:
    """Say what accepting the request has done."""
    if request.before and not request.has_changed:
        return f"{request.target} still leads to the database that it trusts."
    return f"{request.target} now trusts {request.now}."
