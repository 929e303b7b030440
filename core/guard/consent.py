"""Consent to deleting along a link that the database would not cascade.

Such a link makes the database refuse a delete, and somebody may be relying on that. So a purge
follows it by default only once a person has seen that it does.
"""

import json
import re
from collections.abc import Collection, Sequence

from ..model.results.guard import UncascadedLink
from ..model.wording import listed
from ..selection.tree import LinkTree

_PLAIN_YAML_KEY = re.compile(r"[A-Za-z_][\w.]*(\(\w+\))?")


def links_without_consent(tree: LinkTree, consented: Collection[str]) -> list[UncascadedLink]:
    """Return the links that the purge deletes along by default, outside the `consented` tables."""
    links: list[UncascadedLink] = []
    for link in tree.links("delete"):
        cascades = link.enforced and link.on_delete == "cascade"
        if cascades or tree.is_chosen(link) or link.child == tree.root:
            continue
        if link.child.name in consented:
            continue
        # An entity's name in `related` stands for all its links, and others may have other actions.
        is_only_link = sum(step.link.child == link.child for step in tree.steps) == 1
        name = link.child.name if is_only_link else str(link)
        links.append(UncascadedLink(entity=link.child.name, name=name))
    return links


def consent_objection(links: Sequence[UncascadedLink]) -> str | None:
    """Return why a purge waits for consent to these links, with the line that would give it."""
    if not links:
        return None
    tables = listed(list(dict.fromkeys(link.entity for link in links)), 3)
    choices = ", ".join(f"{_yaml_key(link.name)}: delete" for link in links)
    return (
        f"Nobody has agreed to deleting from {tables}, where the database would not cascade."
        f" Release it once, or add related: {{{choices}}}"
    )


def _yaml_key(name: str) -> str:
    return name if _PLAIN_YAML_KEY.fullmatch(name) else json.dumps(name, ensure_ascii=False)
