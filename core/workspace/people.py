"""This service manages who may do what and how they come in, and shows what they did."""

import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from ..model.errors import Refused
from ..model.names import find
from ..model.people import SCHEDULER, Event, Permission, Person, check_person_name
from ..runs.workspace_directory import current_user
from ..store.people import Audit, People
from .service import ADMINISTER, ANY, Service, needs

PAGE_SIZE = 100


class PeopleService(Service):
    """People are the guests who come in with --as. The owner of the workspace is not among them."""

    @needs(*ANY)
    def my_permissions(self) -> frozenset[Permission]:
        """Return the caller's permissions, so that a front end shows only what can be used.

        This enforces nothing. Each service checks for itself.
        """
        return self._permissions()

    @needs(ADMINISTER)
    def all(self) -> list[Person]:
        """Return every person, with their permissions."""
        with self._reading() as store:
            return People(store.connection).all()

    @needs(ADMINISTER)
    def change_permissions(
        self, name: str, grant: Iterable[str] = (), revoke: Iterable[str] = ()
    ) -> Person:
        """Grant and revoke permissions, and return the person as they are afterwards.

        The change holds from the person's next key press. A person with no permission left is
        removed.
        """
        to_grant = _parse_permissions(grant)
        to_revoke = _parse_permissions(revoke)
        if check_person_name(name) in (SCHEDULER, current_user()):
            raise Refused(f"The name {name} is taken: the log would not tell the two apart.")
        with self._writing() as store:
            people = People(store.connection)
            before = people.granted(name)
            if not before and not to_grant:
                # Nobody is being added, so the name has to be that of an existing person.
                name = find(name, [person.name for person in people.all()], "person")
                before = people.granted(name)
            after = (before | to_grant) - to_revoke
            people.put(name, after)
            for action, changed in (("granted", after - before), ("revoked", before - after)):
                if changed:
                    self._audit(store, action, name, ", ".join(sorted(changed)))
        in_order = tuple(permission for permission in Permission if permission in after)
        return Person(name=name, permissions=in_order)

    @needs(ADMINISTER)
    def authorized_keys_line(self, name: str, public_key: str, program: str | None = None) -> str:
        """Return the line for authorized_keys that lets a key in as that person.

        Only the key's type and data are used. Whatever else came with it, options included, is left
        out. `program` is a wrapper to run in place of this `besom`.
        """
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.serialization import load_ssh_public_key

        name = find(name, [person.name for person in self.all()], "person")
        type_and_key = " ".join(public_key.split()[:2])
        try:
            load_ssh_public_key(type_and_key.encode())
        except (ValueError, UnsupportedAlgorithm):
            raise Refused(
                "That is no public key of OpenSSH's. "
                "Give the line of a .pub file, never a private key."
            ) from None
        program = program or str(Path(sys.argv[0]).absolute())
        command = shlex.join([program, "--workspace", str(self._directory.path), "--as", name])
        if not command.isprintable() or '"' in command or "\\" in command:
            raise Refused(
                "The command's or the workspace's path has characters "
                "that a forced command cannot hold."
            )
        return f'restrict,pty,command="{command}" {type_and_key} {name}'

    @needs(ADMINISTER)
    def audit_log(self, page: int = 1, person: str | None = None) -> list[Event]:
        """Return one page of the audit log, newest first, for one person or for all."""
        with self._reading() as store:
            return Audit(store.connection).page(PAGE_SIZE, (page - 1) * PAGE_SIZE, person)


def _parse_permissions(names: Iterable[str]) -> set[Permission]:
    valid_names = [permission.value for permission in Permission]
    return {Permission(find(name, valid_names, "permission")) for name in names}
