"""Who may do what, how they come in, and what they did."""

import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from ..model.errors import Refused
from ..model.names import find
from ..model.people import SCHEDULER, Event, Permission, Person, check_person
from ..runs.workspace_directory import account
from ..store.people import Audit, People
from .service import ADMINISTER, ANY, Service, needs

PAGE_SIZE = 100


class PeopleService(Service):
    @needs(*ANY)
    def own(self) -> frozenset[Permission]:
        """For a front end to show only what can be used. It is not what decides."""
        return self._permissions()

    @needs(ADMINISTER)
    def all(self) -> list[Person]:
        with self._reading() as store:
            return People(store.connection).all()

    @needs(ADMINISTER)
    def change(self, name: str, grant: Iterable[str] = (), revoke: Iterable[str] = ()) -> Person:
        """It holds from the person's next key press. One with no permission left is removed."""
        known = [each.value for each in Permission]
        adding, removing = (
            {Permission(find(each, known, "permission")) for each in names}
            for names in (grant, revoke)
        )
        if check_person(name) in (SCHEDULER, account()):
            raise Refused(f"The name {name} is taken: the log would not tell the two apart.")
        with self._writing() as store:
            people = People(store.connection)
            if not (had := people.granted(name)) and not adding:
                name = find(name, [person.name for person in people.all()], "person")
                had = people.granted(name)
            people.put(name, has := (had | adding) - removing)
            for action, changed in (("granted", has - had), ("revoked", had - has)):
                if changed:
                    self._audit(store, action, name, ", ".join(sorted(changed)))
        return Person(name=name, permissions=tuple(each for each in Permission if each in has))

    @needs(ADMINISTER)
    def key_line(self, name: str, public_key: str, program: str | None = None) -> str:
        """For authorized_keys. Whatever else came with the key, options too, is left out."""
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.serialization import load_ssh_public_key

        name, words = (
            find(name, [person.name for person in self.all()], "person"),
            public_key.split(),
        )
        try:
            load_ssh_public_key(" ".join(words[:2]).encode())
        except (ValueError, UnsupportedAlgorithm):
            raise Refused(
                "That is no public key of OpenSSH's. Give the line of a .pub file, never a private key."
            ) from None
        command = shlex.join(
            [
                program or str(Path(sys.argv[0]).absolute()),
                "--workspace",
                str(self._directory.path),
                "--as",
                name,
            ]
        )
        if not command.isprintable() or set(command) & set('"\\'):
            raise Refused(
                "The command's or the workspace's path has characters that a forced command cannot hold."
            )
        return f'restrict,pty,command="{command}" {words[0]} {words[1]} {name}'

    @needs(ADMINISTER)
    def events(self, page: int = 1, person: str | None = None) -> list[Event]:
        """Newest first."""
        with self._reading() as store:
            return Audit(store.connection).page(PAGE_SIZE, (page - 1) * PAGE_SIZE, person)
