"""Choosing shared and private entities, and what to do with conflicts, by keyboard."""

import pytest

from support.app import opened

SAAS = """
CREATE TABLE country (id int PRIMARY KEY); CREATE TABLE users (id int PRIMARY KEY, name text);
CREATE TABLE member (id int PRIMARY KEY, tenant_id int NOT NULL, user_id int REFERENCES users,
    country_id int REFERENCES country);
INSERT INTO country VALUES (1), (2); INSERT INTO users VALUES (1, 'Ann'), (2, 'Bob');
INSERT INTO member VALUES (1, 1, 1, 1), (2, 2, 2, 1)
"""


@pytest.fixture
def saas(besom, new_db):
    to = new_db("sqlite").run(
        "CREATE TABLE users (id int PRIMARY KEY, name text); INSERT INTO users VALUES (1, 'Zoe')"
    )
    return besom.package(new_db("sqlite").run(SAAS), {"to": to}, tenancy={"column": "tenant_id"})


def lists_of(besom):
    tenancy = besom.workspace.packages.get("k").tenancy
    return tenancy.shared, tenancy.private


async def test_the_export_screen_asks_and_saves_the_answer(saas):
    async with opened(saas) as user:
        await user.press("x", "enter", "enter", "enter")
        await user.sees("shared or private?", "2 of 2 sampled rows of member")
        await user.press("escape")
        await user.sees("No tenant owns the rows of country, users")
        assert lists_of(saas) == ((), ())
        await user.press("s", "s")
        await user.sees("used by one tenant only")
        await user.press("enter")
        await user.sees("it exports 4 of 6 rows, 1 withheld")
        await user.press("escape")
        await user.sees("Shared", "Private")
    assert lists_of(saas) == (("country",), ("users",))


async def test_the_editor_asks_and_keeps_the_lists(saas):
    async with opened(saas) as user:
        await user.press("x", "e")
        await user.sees("No tenant owns country, users")
        await user.press("ctrl+t", "ctrl+t", "s", "a", "enter", "ctrl+s")
        await user.sees("Shared")
        await user.press("e", "2", "ctrl+s")
        await user.sees("Shared")
    (package,) = saas.workspace.packages.all()
    assert package.name != "k"
    assert (package.tenancy.shared, package.tenancy.private) == (("country",), ("users",))


async def test_an_import_can_attach(saas):
    saas.export()
    async with opened(saas) as user:
        await user.press("x", "i")
        await user.type(str(saas.file))
        await user.press("down", "down", "enter", "t", "o", "enter", "down", "enter")
        await user.press(*"Att", "enter", "ctrl+s")
        await user.sees("1 attached")
