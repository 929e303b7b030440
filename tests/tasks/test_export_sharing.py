"""What a tenant's export has of the entities that no tenant owns."""

import random

import pytest
from ruamel.yaml import YAML

from besom.core.model.errors import Refused
from besom.core.tasks.package import files
from besom.core.tasks.package.layout import Layout
from support.besom import counts

SAAS = """
CREATE TABLE country (id int PRIMARY KEY);
CREATE TABLE address (id int PRIMARY KEY, country_id int, FOREIGN KEY (country_id) REFERENCES country (id));
CREATE TABLE users (id int PRIMARY KEY, hash varchar(9));
CREATE TABLE token (id int PRIMARY KEY, user_id int NOT NULL, FOREIGN KEY (user_id) REFERENCES users (id));
CREATE TABLE resets (id int PRIMARY KEY);
CREATE TABLE membership (id int PRIMARY KEY, tenant_id int NOT NULL, user_id int NOT NULL, address_id int,
    FOREIGN KEY (user_id) REFERENCES users (id), FOREIGN KEY (address_id) REFERENCES address (id));
INSERT INTO country VALUES (1), (2); INSERT INTO address VALUES (1, 1), (2, 1), (3, 1);
INSERT INTO users VALUES (1, 'a'), (2, 'b'), (3, 'c'); INSERT INTO token VALUES (1, 1), (2, 2);
INSERT INTO resets VALUES (1); INSERT INTO membership VALUES (1, 1, 1, 1), (2, 2, 2, 2), (3, 2, 3, 3)
"""
TENANCY = {"column": "tenant_id"}
LISTS = {"shared": ["country"], "private": ["address", "resets", "token", "users"]}


def in_file(besom):
    with files.open_for_reading(besom.file, None, "package", Layout) as (reader, layout):
        return sorted(
            (layout.tables[n].place.table, int(line.split(b"\t")[0].lstrip(b"i")))
            for n, content in layout.parts(reader)
            for chunk in content
            for line in chunk.splitlines()
        )


def refusal(besom):
    with pytest.raises(Refused) as refused:
        besom.export(tenant="1")
    assert not besom.file.exists()
    return str(refused.value)


def lines_to_paste(message):
    return YAML(typ="safe").load(message.partition("tenancy:\n")[2])


def test_the_export_is_refused_until_the_lines_are_pasted(besom, db):
    message = refusal(besom.package(db.run(SAAS), tenancy=TENANCY))
    assert "users: Each row is used by one tenant only, in 3 sampled rows of membership" in message
    assert "country: 3 of 3 sampled rows of membership lead to rows that several" in message
    assert lines_to_paste(message) == LISTS

    run = besom.package(db, tenancy=TENANCY | LISTS).export(tenant="1")
    expected = [("address", 1), ("country", 1), ("country", 2), ("membership", 1), ("users", 1)]
    assert in_file(besom) == expected
    assert counts(run, "held") == {"address": 2, "resets": 1, "token": 2, "users": 2}
    assert not run.warnings

    def why(entity, key):
        return besom.workspace.packages.explain_row(besom.chosen("1"), entity, key)

    assert why("users", "1")[1:] == [
        "→ membership (id = 1) points to it, by membership(user_id)",
        "→ whose tenant_id is 1",
    ]
    assert "private, and no exported row of tenant 1 points to it" in why("users", "2")[0]
    assert "It is shared" in why("country", "2")[1]


@pytest.mark.engines("sqlite")
def test_all_tenants_need_no_choice(besom, db):
    assert besom.package(db.run(SAAS), tenancy=TENANCY).export().total("written") == 14


@pytest.mark.engines("sqlite")
def test_shared_all_does_not_cover_what_points_to_a_private_entity(besom, db):
    besom.package(db.run(SAAS), tenancy=TENANCY | {"shared": "all", "private": ["users"]})
    lists = lines_to_paste(refusal(besom))
    assert lists == {"shared": ["address", "country", "resets"], "private": ["users", "token"]}
    lists["shared"].append(lists["private"].pop())
    run = besom.package(db, tenancy=TENANCY | lists).export(tenant="1")
    assert "token is shared, though token(user_id) points to the private users" in run.warnings[0]
    assert [row for row in in_file(besom) if row[0] == "users"] == [("users", 1)]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("lists", "why"),
    [
        ({"shared": "all", "private": ["user"]}, "'private': .*Did you mean 'users'"),
        ({"shared": ["users"], "private": ["USERS"]}, "users as both"),
        ({"shared": ["membership"]}, "its tenant_id says whose"),
        ({"shared": None}, "give it a value"),
        ({"private": "all"}, "private"),
    ],
)
def test_a_slip_in_the_lists_is_refused(besom, db, lists, why):
    with pytest.raises(Refused, match=why):
        besom.package(db.run(SAAS), tenancy=TENANCY | lists).export(tenant="1")


def test_the_sample_is_bounded_and_takes_in_both_ends_of_a_table(besom, db):
    db.run(
        """CREATE TABLE kind (id int PRIMARY KEY); INSERT INTO kind VALUES (1);
        CREATE TABLE orders (id int PRIMARY KEY, tenant_id int); INSERT INTO orders VALUES (1, 1), (2, 2);
        CREATE TABLE line (id int PRIMARY KEY, order_id int NOT NULL, kind_id int,
            FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (kind_id) REFERENCES kind (id))"""
    )
    db.run(
        f"INSERT INTO line VALUES {', '.join(f'({n}, {1 + n // 2500}, 1)' for n in range(3000))}"
    )
    message = refusal(besom.package(db, tenancy=TENANCY))
    assert "2,000 of 2,000 sampled rows of line" in message
    assert lines_to_paste(message) == {"shared": ["kind"]}


def test_a_declared_link_brings_in_only_the_rows_that_it_applies_to(besom, db):
    db.run(
        """CREATE TABLE users (id int PRIMARY KEY); INSERT INTO users VALUES (1), (2), (3);
        CREATE TABLE audit (id int PRIMARY KEY, tenant_id int, kind varchar(9), ref varchar(9));
        INSERT INTO audit VALUES (1, 1, 'user', '1'), (2, 1, 'job', '2'), (3, 2, 'user', '3')"""
    )
    link = {"entity": "audit", "columns": ["ref"], "to": "users", "references": ["id"]}
    target = {"links": [link | {"where": "kind = 'user'"}]}
    assert "in 2 sampled rows" in refusal(besom.package(db, tenancy=TENANCY, target=target))
    besom.package(db, tenancy=TENANCY | {"private": ["users"]}, target=target).export(tenant="1")
    assert in_file(besom) == [("audit", 1), ("audit", 2), ("users", 1)]


@pytest.mark.engines("mariadb")
def test_an_account_that_sees_some_tables_gets_the_same_rows(besom, db):
    db.run(SAAS)
    grants = [f"SELECT ON {table}" for table in ("membership", "users", "address", "country")]
    url = db.account("pw", [*grants, f"CREATE TEMPORARY TABLES ON {db.name}.*"])
    entities = ["membership", "users"]
    lists = lines_to_paste(refusal(besom.package(url, entities=entities, tenancy=TENANCY)))
    assert lists == {"private": ["users"]}
    besom.package(url, entities=entities, tenancy=TENANCY | lists).export(tenant="1")
    assert in_file(besom) == [("membership", 1), ("users", 1)]


class RandomDatabase:
    """Tables with random links, some of them in cycles. A row is a pair of a table and an id."""

    def __init__(self, db, chance):
        self.tables = [f"t{n}" for n in range(7)]
        self.with_tenant = {"t3", chance.choice(self.tables[2:])}
        self.links = {table: {} for table in self.tables}
        self.values = {}
        for position, table in enumerate(self.tables):
            required = set()
            for column in "ab":
                parent = chance.choice(self.tables[: position + 1])
                if chance.random() < 0.8:
                    self.links[table][column] = parent
                    if parent != table and chance.random() < 0.4:
                        required.add(column)
            parts = [f"{name} int{' NOT NULL' * (name in required)}" for name in "ab"]
            parts += ["c int", f"{'tenant_id' if table in self.with_tenant else 'other'} int"]
            parts += [
                f"FOREIGN KEY ({c}) REFERENCES {p} (id)" for c, p in self.links[table].items()
            ]
            db.run(f"CREATE TABLE {table} (id int PRIMARY KEY, {', '.join(parts)})")
            if chance.random() < 0.25:
                self.links[table]["c"] = chance.choice(self.tables[position:])
            for n in range(1, 7):
                row = self.values[table, n] = dict.fromkeys("abc")
                for column, parent in self.links[table].items():
                    if column in required or chance.random() < 0.5:
                        row[column] = chance.randint(1, n if parent == table else 6)
                row["tenant"] = 1 + n % 2
            db.insert(table, [(n, *self.values[table, n].values()) for n in range(1, 7)])
        self.declared = [
            {"entity": table, "columns": ["c"], "to": links["c"], "references": ["id"]}
            for table, links in self.links.items()
            if "c" in links
        ]

    def parents(self, row):
        values = self.values[row]
        return {(parent, values[c]) for c, parent in self.links[row[0]].items() if values[c]}

    def tenants_of(self, row):
        above = closure({row}, lambda r: () if r[0] in self.with_tenant else self.parents(r))
        return {self.values[r]["tenant"] for r in above if r[0] in self.with_tenant}

    def is_owned(self, table):
        return bool(closure({table}, lambda t: self.links[t].values()) & self.with_tenant)

    def oracle(self, entities, lists, excluded, matches):
        """Choose the rows of tenant 1 one by one, as the manual words it."""
        rows = {row for row in self.values if row[0] in entities} - excluded
        may_go = {row for row in rows if self.tenants_of(row) <= {1}}
        own = {row for row in may_go if self.tenants_of(row) and row[0] not in lists["private"]}
        allowed = closure(own, lambda row: self.parents(row) & may_go)
        allowed |= {row for row in may_go if row[0] in lists["shared"]}
        if not matches:
            return allowed
        root = min(matches)[0]
        below = closure(
            matches & allowed,
            lambda row: {r for r in allowed if r[0] != root and row in self.parents(r)},
        )
        return closure(below, lambda row: self.parents(row) & allowed)


def closure(start, step):
    found = set(start)
    while more := {other for item in found for other in step(item)} - found:
        found |= more
    return found


@pytest.mark.parametrize("seed", range(3))
def test_random_schemas_and_choices_agree_with_a_naive_oracle(besom, db, seed):
    chance = random.Random(f"{db.engine} {seed}")
    data = RandomDatabase(db, chance)
    service = besom.workspace.packages
    for by_custom in (False, False, True):
        entities = [table for table in data.tables if table == "t3" or chance.random() < 0.9]
        lists = {"shared": [], "private": [], "neither": []}
        for table in sorted(set(entities) - data.with_tenant):
            options = ["shared", "private", "private", *["neither"] * 4 * data.is_owned(table)]
            lists[chance.choice(options)].append(table)
        del lists["neither"]
        filtered, root = chance.sample(entities, min(2, len(entities))), chance.choice(entities)
        besom.package(
            db,
            target={"links": data.declared},
            entities=entities,
            tenancy=TENANCY | lists,
            entity_filters=dict.fromkeys(filtered, "id <> 2"),
            custom_filters=[{"name": "some", "entity": root, "where": "id > 2"}],
        )
        choice = {"tenant": "1", "custom": "some" if by_custom else None}
        matches = {(root, n) for n in range(3, 7) if by_custom}
        expected = data.oracle(entities, lists, {(table, 2) for table in filtered}, matches)
        plan, run = service.plan(besom.chosen(**choice)), besom.export(**choice)
        assert in_file(besom) == sorted(expected)
        assert plan.entities == run.entities
        for table in chance.sample(entities, min(2, len(entities))):
            n = chance.randint(1, 6)
            path = service.explain_row(besom.chosen(**choice), table, str(n))
            assert ("is not exported" not in path[0]) == ((table, n) in expected)
            if (table, n) in expected and not by_custom and table not in lists["shared"]:
                assert path[-1] == "→ whose tenant_id is 1"
