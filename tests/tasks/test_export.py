"""Which rows an export takes."""

import random
import threading
from itertools import cycle, product

import pytest

from besom.core.model.errors import Refused
from besom.core.selection.subset import Subset
from besom.core.tasks.package import files
from besom.core.tasks.package.layout import Layout
from support.besom import counts

SAAS = """
CREATE TABLE tenant (id int PRIMARY KEY, name varchar(20), provider varchar(20));
CREATE TABLE country (id int PRIMARY KEY);
CREATE TABLE customer (id int PRIMARY KEY, tenant_id int NOT NULL, country_id int, referrer_id int,
    FOREIGN KEY (tenant_id) REFERENCES tenant (id), FOREIGN KEY (country_id) REFERENCES country (id),
    FOREIGN KEY (referrer_id) REFERENCES customer (id));
CREATE TABLE product (id int PRIMARY KEY, tenant_id int, owner_id int, FOREIGN KEY (owner_id) REFERENCES customer (id));
CREATE TABLE orders (id int PRIMARY KEY, customer_id int NOT NULL, FOREIGN KEY (customer_id) REFERENCES customer (id));
CREATE TABLE line (id int PRIMARY KEY, order_id int NOT NULL, product_id int,
    FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES product (id));
CREATE TABLE note (id int PRIMARY KEY, line_id int, reply_to int,
    FOREIGN KEY (line_id) REFERENCES line (id), FOREIGN KEY (reply_to) REFERENCES note (id));
CREATE TABLE tag (id int NOT NULL, order_id int NOT NULL, FOREIGN KEY (order_id) REFERENCES orders (id));
"""
COLUMNS = {
    "tenant": {},
    "country": {},
    "customer": {"tenant_id": "tenant", "country_id": "country", "referrer_id": "customer"},
    "product": {"tenant_id": None, "owner_id": "customer"},
    "orders": {"customer_id": "customer"},
    "line": {"order_id": "orders", "product_id": "product"},
    "note": {"line_id": "line", "reply_to": "note"},
    "tag": {"order_id": "orders"},
}


def filled(db, seed):
    chance = random.Random(seed)
    sizes = {
        "tenant": 3,
        "country": 3,
        "customer": 9,
        "product": 6,
        "orders": 14,
        "line": 24,
        "note": 14,
        "tag": 8,
    }
    rows = {table: {n: {} for n in range(1, size + 1)} for table, size in sizes.items()}
    db.run(SAAS)
    for table, columns in COLUMNS.items():
        for row in rows[table].values():
            for column, parent in columns.items():
                needed = column in ("customer_id", "order_id") or (table, column) == (
                    "customer",
                    "tenant_id",
                )
                row[column] = (
                    chance.choice([*rows[parent or "tenant"]])
                    if needed or chance.random() < 0.5
                    else None
                )
        own = [column for column, parent in columns.items() if parent == table]
        if table == "tenant":
            db.insert(table, [(1, "Acme", "north"), (2, "Bolt", "north"), (3, "Acme", "south")])
        else:
            db.insert(
                table,
                [
                    (n, *(None if c in own else v for c, v in row.items()))
                    for n, row in rows[table].items()
                ],
            )
        for column, (n, row) in product(own, rows[table].items()):
            db.run(f"UPDATE {table} SET {column} = {row[column] or 'NULL'} WHERE id = {n}")
    return rows


def oracle(rows, entities, tenant, custom, excluded, via):
    """Row by row, as the manual words it."""
    everything = {(table, n) for table in rows for n in rows[table]}

    def parents(row, only=None):
        values = rows[row[0]][row[1]]
        return {
            (p, values[c])
            for c, p in COLUMNS[row[0]].items()
            if p and values[c] and only in (None, c)
        }

    def owner(row):
        return row[1] if row[0] == "tenant" else rows[row[0]][row[1]].get("tenant_id")

    def closure(start, step):
        found = set(start)
        while more := step(found) - found:
            found |= more
        return found

    allowed = {row for row in everything if row[0] in entities and row not in excluded}
    if tenant:
        others = closure(
            {row for row in everything if owner(row) not in (None, tenant)},
            lambda found: {
                r for r in everything if owner(r) is None and parents(r, via.get(r[0])) & found
            },
        )
        allowed = {r for r in allowed - others if r[0] != "product" or owner(r) == tenant}
    if not custom:
        return allowed
    below = closure(
        custom & allowed,
        lambda found: {r for r in allowed if r[0] != min(custom)[0] and parents(r) & found},
    )
    return closure(
        below, lambda found: {parent for row in found for parent in parents(row)} & allowed
    )


def in_file(besom):
    with files.open_for_reading(besom.file, None, "package", Layout) as (reader, layout):
        lines = [
            (n, line)
            for n, content in layout.parts(reader)
            for chunk in content
            for line in chunk.splitlines()
        ]
    return sorted(
        (layout.tables[n].place.table, int(line.split(b"\t")[0].lstrip(b"i"))) for n, line in lines
    )


@pytest.mark.parametrize("seed", range(4))
def test_every_combination_of_filters_agrees_with_a_naive_oracle(besom, db, seed):
    rows, chance = filled(db, seed), random.Random(seed)
    entities = [table for table in COLUMNS if table != {1: "orders", 2: "product"}.get(seed)]
    via, root = (
        {"line": "order_id"} if seed % 2 else {},
        ["customer", "line", "country", "customer"][seed],
    )
    matches, filtered = (
        {(root, n) for n in chance.sample([*rows[root]], 3)},
        chance.sample(entities, 2),
    )
    custom = {
        "name": "some",
        "entity": root,
        "where": f"id in ({', '.join(str(n) for _, n in matches)})",
    }
    for tenant, by_custom, by_entity in product([None, 1, 2], [False, True], [False, True]):
        excluded = {(table, n) for table in filtered for n in (2, 5) if by_entity}
        filters = dict.fromkeys(filtered, "id not in (2, 5)") if by_entity else {}
        besom.package(
            db,
            entities=entities,
            tenancy={"column": "tenant_id", "via": via, "shared": "all"},
            custom_filters=[custom],
            entity_filters=filters,
        )
        choice = {"tenant": tenant and str(tenant), "custom": "some" if by_custom else None}
        plan, run = besom.workspace.packages.plan(besom.chosen(**choice)), besom.export(**choice)
        expected = oracle(rows, entities, tenant, by_custom and matches, excluded, via)
        assert in_file(besom) == sorted(expected), (tenant, by_custom, by_entity)
        assert plan.entities == run.entities
        for table, n in chance.sample(sorted(expected), min(2, len(expected))) if by_custom else ():
            path = besom.workspace.packages.explain_row(besom.chosen(**choice), table, str(n))
            assert path[0].startswith(f"{root} (id = ") and f"{table} (id = {n}" in path[-1]


@pytest.fixture
def saas(besom, db):
    db.run(SAAS).run(
        """INSERT INTO tenant VALUES (1, 'Acme', 'north'), (2, 'Bolt', 'north'), (3, 'Acme', 'south');
        INSERT INTO country VALUES (1); INSERT INTO customer VALUES (1, 1, 1, NULL), (2, 2, 1, 1);
        INSERT INTO product VALUES (1, 1, NULL), (2, 2, NULL); INSERT INTO orders VALUES (1, 1), (2, 2);
        INSERT INTO line VALUES (1, 1, 1), (2, 1, 2), (3, 2, 1); INSERT INTO note VALUES (1, 3, NULL), (2, NULL, 1), (3, NULL, NULL)"""
    )
    tenancy = {"column": "tenant_id", "entity": "tenant", "label": "name", "provider": "provider"}
    tenancy["shared"] = "all"
    return besom.package(
        db,
        tenancy=tenancy,
        custom_filters=[{"name": "one", "entity": "customer", "where": "id = 1"}],
    )


def test_no_row_of_another_tenant_leaves_through_an_optional_link(saas):
    run = saas.export(tenant="1")
    assert in_file(saas) == [
        ("country", 1),
        ("customer", 1),
        ("line", 1),
        ("note", 3),
        ("orders", 1),
        ("product", 1),
        ("tenant", 1),
    ]
    assert counts(run, "held") == {"line": 2, "note": 2, "orders": 1}
    service = saas.workspace.packages
    assert (
        "withheld, as line(product_id) leads"
        in service.explain_row(saas.chosen("1"), "line", "2")[0]
    )
    assert service.explain_row(saas.chosen("1"), "line", "1")[1:] == [
        "→ line(order_id) points to orders (id = 1)",
        "→ orders(customer_id) points to customer (id = 1)",
        "→ whose tenant_id is 1",
    ]
    assert "No tenant owns the rows of country" in run.warnings[0]
    assert service.explain_row(saas.chosen(custom="one"), "product", "id = 2") == [
        "customer (id = 1) matches one: id = 1",
        "→ orders (id = 1) points to it, by orders(customer_id)",
        "→ line (id = 2) points to it, by line(order_id)",
        "→ product (id = 2) is pointed to by it, through line(product_id)",
    ]


def test_a_tenant_is_chosen_within_its_provider_and_never_guessed(saas):
    service = saas.workspace.packages
    assert [(t.provider, str(t)) for t in service.tenants(service.get("k"))][1:] == [
        ("north", "Bolt (2)"),
        ("south", "Acme (3)"),
    ]
    saas.export(tenant="Acme", provider="south")
    assert in_file(saas) == [("country", 1), ("note", 3), ("tenant", 3)]
    for choice, why in [
        ({"tenant": "Acme"}, "Several tenants"),
        ({"tenant": "3", "provider": "north"}, "no tenant '3' in tenant with the provider"),
        ({"tenant": "1' or '1' = '1"}, "no tenant"),
        ({"tenant": ""}, "blank"),
        ({"custom": "onee"}, "Did you mean 'one'"),
    ]:
        with pytest.raises(Refused, match=why):
            saas.export(**choice)
    with pytest.raises(Refused, match="--all-tenants"):
        service.prepare_export(service.get("k"))


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"tenancy": {"column": "tenantid"}}, "Every tenant would get all rows"),
        ({"tenancy": {"column": "tenant_id", "via": {"line": "id"}}}, "in no link"),
        (
            {"entities": ["line"], "entity_filters": {"orders": "id = 1"}},
            "not among the package's entities",
        ),
        ({"entity_filters": {"orders": "idd = 1"}}, "Did you mean 'id'"),
        ({"entity_filters": {"orders": "id = 1", "ORDERS": "id = 2"}}, "two entity filters"),
        ({"entities": []}, "at least one"),
        ({"tenancy": None}, "'tenancy' is empty"),
    ],
)
def test_a_slip_in_a_package_never_exports_more(saas, db, keys, why):
    with pytest.raises(Refused, match=why):
        saas.package(db, **keys).export()
    assert not saas.file.exists()


def test_an_export_reads_one_instant_and_locks_nothing(saas, db, monkeypatch):
    db.run(sqlite="PRAGMA journal_mode = WAL")
    gather, other, countries = Subset.gather, db.connect(), cycle(["NULL", "1"])

    def change(*statements):
        writer = threading.Thread(
            target=lambda: [other.cursor().execute(sql) for sql in statements]
        )
        writer.start()
        writer.join(3)
        assert not writer.is_alive()

    def gather_late(subset, traced=False):
        subset.database.value("SELECT count(*) FROM customer")
        change("UPDATE orders SET customer_id = 1 WHERE id = 2")
        return gather(subset)

    def change_between_tables():
        change(
            f"UPDATE customer SET country_id = {next(countries)}", "DELETE FROM line WHERE id = 1"
        )

    monkeypatch.setattr(Subset, "gather", gather_late)
    saas.whenever("before_export", change_between_tables)
    saas.export(custom="one")
    assert [row for row in in_file(saas) if row[0] in ("line", "orders")] == [
        ("line", 1),
        ("line", 2),
        ("orders", 1),
    ]
    other.close()


@pytest.mark.engines("sqlite")
def test_the_file_appears_whole_and_replaces_only_an_export(saas, db, monkeypatch):
    saas.export(tenant="1")
    first = saas.file.read_bytes()
    assert saas.file.stat().st_mode & 0o077 == 0
    monkeypatch.setattr(files, "MOST_ROW_BYTES", 20)
    failed = saas.export(status="error")
    assert "larger than" in failed.errors[0].message and not failed.total("written")
    assert saas.file.read_bytes() == first and not list(saas.file.parent.glob(".k*"))
    for path, why in [
        (db.path, "no export of Besom's"),
        (saas.path / "key", "workspace's own"),
        ("/dev/null", "not a file"),
    ]:
        with pytest.raises(Refused, match=why):
            saas.workspace.packages.start_export(saas.chosen(), str(path))


def test_rows_that_lead_to_no_tenant_go_to_none(besom, db):
    db.run(
        """CREATE TABLE orders (id int PRIMARY KEY, tenant_id int); INSERT INTO orders VALUES (1, 1), (2, NULL);
        CREATE TABLE audit (id int PRIMARY KEY, object_id int); INSERT INTO audit VALUES (1, 1), (2, 2), (3, 99), (4, NULL)"""
    )
    link = {"entity": "audit", "columns": ["object_id"], "to": "orders", "references": ["id"]}
    besom.package(db, tenancy={"column": "tenant_id"}, target={"links": [link]}).export(tenant="1")
    assert in_file(besom) == [("audit", 1), ("orders", 1)]
    tenancy = {"column": "tenant_id", "shared": ["audit"]}
    besom.package(db, tenancy=tenancy, target={"links": [link]}).export(tenant="1")
    assert in_file(besom) == [("audit", 1), ("audit", 4), ("orders", 1)]


@pytest.mark.engines("mariadb")
@pytest.mark.parametrize(
    "grants",
    [
        ["SELECT ON orders"],
        ["SELECT ON orders", "SELECT (id) ON customer"],
        ["SELECT (id) ON orders"],
    ],
)
def test_what_the_account_cannot_see_lets_no_tenant_through(saas, db, grants):
    url = db.account("pw", ["SELECT ON tenant", f"CREATE TEMPORARY TABLES ON {db.name}.*", *grants])
    with pytest.raises(Refused, match="SELECT"):
        saas.package(
            url, entities=["tenant", "orders"], tenancy={"column": "tenant_id", "entity": "tenant"}
        ).export(tenant="1")
