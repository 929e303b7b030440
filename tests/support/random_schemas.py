"""Random schemas with foreign keys of every form, and rows that satisfy them."""

from dataclasses import dataclass, field

TENANTS = (0, 1)
"""The rows with these ids are never deleted, so that SET DEFAULT always finds a parent."""


def number(n):
    return n


def digits(n):
    return str(n)


def word(n):
    return f"key{n}"


def cased_word(n):
    """Neighbours differ only in case."""
    return f"KEY{n // 2}" if n % 2 else f"key{n // 2}"


def same(key):
    return key


def padded(key):
    return f"{key}  "


def accented(key):
    return key.replace("e", "é")


@dataclass(frozen=True)
class KeyType:
    parent: str
    children: tuple[str, ...]
    key: object = number
    """Gives the nth key."""
    spellings: tuple = (same,)
    """Each gives a value that points to a key."""


CASES = (same, str.upper, str.title)
KEY_TYPES = {
    "sqlite": [
        KeyType("INTEGER", ("INTEGER", "TEXT", "")),
        KeyType("BIGINT", ("INT", "TEXT", "NUMERIC", "REAL", "")),
        KeyType("TEXT", ("TEXT", "INT"), digits),
        KeyType("TEXT COLLATE NOCASE", ("TEXT", "TEXT COLLATE RTRIM", ""), word, CASES),
        KeyType("TEXT COLLATE RTRIM", ("TEXT", "TEXT COLLATE NOCASE"), word, (same, padded)),
        KeyType("TEXT", ("TEXT COLLATE NOCASE", "TEXT", ""), cased_word),
        KeyType("", ("", "INT")),
    ],
    "postgresql": [
        KeyType("int", ("int", "bigint", "smallint")),
        KeyType("bigint", ("int", "bigint")),
        KeyType("numeric", ("int", "bigint", "numeric(8,2)")),
        KeyType("extensions.citext", ("extensions.citext",), word, CASES),
        KeyType("text", ("extensions.citext", "varchar(12)", 'text COLLATE "C"'), cased_word),
        KeyType("char(8)", ("char(10)", "varchar(12)", "text"), word, (same, padded)),
        KeyType("text", ("char(10)",), word),
        KeyType("text COLLATE any_case", ("text COLLATE any_case", "text"), word, CASES),
        KeyType('text COLLATE "C"', ('text COLLATE "POSIX"', "text"), cased_word),
        # Keys that differ only in case would share the rows of a child that ignores case.
        KeyType('text COLLATE "C"', ("text COLLATE any_case", "text"), word),
    ],
    "mariadb": [
        KeyType("int", ("int",)),
        KeyType("bigint unsigned", ("bigint unsigned",)),
        KeyType("decimal(8,2)", ("decimal(8,2)",)),
        KeyType(
            "varchar(9) COLLATE utf8mb4_general_ci",
            ("varchar(12) COLLATE utf8mb4_general_ci", "char(12) COLLATE utf8mb4_general_ci"),
            word,
            (*CASES, padded, accented),
        ),
        KeyType(
            "varchar(9) COLLATE utf8mb4_bin",
            ("varchar(12) COLLATE utf8mb4_bin",),
            cased_word,
            (same, padded),
        ),
        KeyType(
            "char(9) COLLATE latin1_swedish_ci",
            ("varchar(12) COLLATE latin1_swedish_ci",),
            word,
            CASES,
        ),
        KeyType("varbinary(9)", ("varbinary(12)",), cased_word),
    ],
}
POSTGRESQL_SETUP = """CREATE SCHEMA extensions; CREATE EXTENSION citext SCHEMA extensions;
    CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"""
RULE_OF_ACTION = {"delete": "CASCADE", "unlink": "SET NULL", "keep": None}


@dataclass(eq=False)
class Table:
    name: str
    key_type: KeyType
    has_tenant: bool
    """Whether its key is (tenant, k), and not k alone."""
    key_is_primary: bool
    is_partitioned: bool
    size: int
    rows: list[dict] = field(default_factory=list)

    @property
    def key(self):
        return ("tenant", "k") if self.has_tenant else ("k",)


@dataclass(eq=False)
class Link:
    child: Table
    parent: Table
    column: str
    column_type: str
    tenant_column: str | None
    """This is a column of the link's own, or one that it shares: `tenant` or `shared`."""
    rule: str
    action: str
    """What the purge does. It is what the rule does, unless the rule only forbids."""
    match: str = ""
    is_required: bool = False
    lists_columns: bool = False
    is_deferred: bool = False
    is_indexed: bool = True
    parent_ids: dict[int, int] = field(default_factory=dict)
    """The id of the parent, for each row that has one."""

    @property
    def columns(self):
        return (self.tenant_column, self.column) if self.tenant_column else (self.column,)

    @property
    def is_chosen(self):
        return self.rule in ("NO ACTION", "RESTRICT")

    def __str__(self):
        return f"{self.child.name}({', '.join(self.columns)})"


class Schema:
    """Its first table is the root. Links may lead anywhere, so there are diamonds and cycles."""

    def __init__(self, db, rng):
        self.db, self.rng, self.engine = db, rng, db.engine
        self.version = db.connection.info.server_version // 10000 if self.is_postgresql else 0
        self.tables = [self._table(f"t{n}") for n in range(rng.randint(2, 4))]
        self.root = self.tables[0]
        self.links = []
        for position, child in enumerate(self.tables):
            if position:
                self._add_link(child, rng.choice(self.tables[:position]), is_first=True)
            for _ in range(rng.choice([0, 0, 1, 1, 2])):
                self._add_link(child, rng.choice(self.tables), is_first=False)
        for table in self.tables:
            table.rows = [self._row(table, n) for n in range(table.size)]
        for link in self.links:
            self._point(link)

    @property
    def is_postgresql(self):
        return self.engine == "postgresql"

    def _table(self, name):
        rng = self.rng
        return Table(
            name,
            rng.choice(KEY_TYPES[self.engine]),
            has_tenant=rng.random() < 0.45,
            key_is_primary=rng.random() < 0.6,
            is_partitioned=self.is_postgresql and rng.random() < 0.3,
            size=rng.randint(7, 13),
        )

    def _add_link(self, child, parent, is_first):
        rng = self.rng
        rules = ["CASCADE", "SET NULL", "NO ACTION", "RESTRICT"]
        if self.engine != "mariadb":  # InnoDB has no SET DEFAULT.
            rules.append("SET DEFAULT")
        rule = rng.choice(rules + ["CASCADE"] * (5 if is_first else 1))
        action = {"CASCADE": "delete", "SET NULL": "unlink", "SET DEFAULT": "unlink"}.get(rule)
        action = action or rng.choice(["delete", "unlink", "keep"])
        types = parent.key_type.children
        if self.version >= 18:  # It wants the same collation at both ends, if one ignores case.
            ignores_case = "any_case" in parent.key_type.parent
            types = [name for name in types if ("any_case" in name) == ignores_case]
        column = f"r{len(self.links)}"
        link = Link(child, parent, column, rng.choice(types), None, rule, action)
        link.is_required = is_first and action != "unlink" and rng.random() < 0.4
        link.is_deferred = self.engine != "mariadb" and rng.random() < 0.2
        link.is_indexed = rng.random() < 0.8
        if parent.has_tenant:
            link.tenant_column = rng.choice([f"{column}_tenant", "tenant", "shared"])
            can_list = self.version >= 15 and not link.is_chosen
            if action == "unlink" and link.tenant_column in ("tenant", "shared"):
                # Blanking a shared column cuts other links too, in an order that no engine defines.
                link.lists_columns = can_list
                if not can_list:
                    link.tenant_column = f"{column}_tenant"
            elif action == "unlink":
                link.lists_columns = can_list and rng.random() < 0.5
        link.match = rng.choice(["", "", "MATCH SIMPLE", "MATCH FULL"])
        may_be_half_null = link.lists_columns or link.tenant_column in ("tenant", "shared")
        if self.engine == "mariadb" or (self.is_postgresql and may_be_half_null):
            link.match = ""  # MySQL has no MATCH forms.
        self.links.append(link)

    def _row(self, table, n):
        rng = self.rng
        is_lasting = n in TENANTS
        key = table.key_type.key(n // 2 if table.has_tenant else n)
        if not (is_lasting or table.key_is_primary or table.is_partitioned) and rng.random() < 0.1:
            key = None
        return {
            "id": n,
            "status": "running" if is_lasting else rng.choice(["done"] * 5 + ["running", None]),
            "tenant": n % 2,
            "shared": n % 2 if is_lasting else rng.choice([*TENANTS, *TENANTS, None]),
            "k": key,
        }

    def _point(self, link):
        """Fill the link's columns in all rows of its child."""
        rng = self.rng
        leads_back = self.tables.index(link.parent) >= self.tables.index(link.child)
        density = rng.choice([0.1, 0.3] if link.action == "keep" or leads_back else [0.6, 0.9])
        has_own_tenant = link.tenant_column == f"{link.column}_tenant"
        for row in link.child.rows:
            parents = [parent for parent in link.parent.rows if parent["k"] is not None]
            if row["id"] in TENANTS:
                parents = parents[: len(TENANTS)]
            tenant = row.get(link.tenant_column)
            if tenant is not None:
                parents = [parent for parent in parents if parent["tenant"] == tenant]
            if self.engine == "sqlite" and link.column_type != link.parent.key_type.parent:
                # SQLite takes a row that points to itself only with the very same value.
                parents = [parent for parent in parents if parent is not row] or parents
            parent = rng.choice(parents)
            values = {link.column: rng.choice(link.parent.key_type.spellings)(parent["k"])}
            if parent is row and self.engine == "sqlite":
                values[link.column] = parent["k"]
            if has_own_tenant:
                values[link.tenant_column] = parent["tenant"]
            if not link.is_required and rng.random() > density:
                is_full = self.is_postgresql and link.match == "MATCH FULL"
                blanked = rng.sample(list(values), len(values) if is_full else 1)
                values.update(dict.fromkeys(blanked))
            row.update(values)
            if all(row[column] is not None for column in link.columns):
                link.parent_ids[row["id"]] = parent["id"]

    def create(self, as_chosen=False):
        """With `as_chosen`, a link that only forbids gets the rule that does the purge's action."""
        db = self.db
        db.run(sqlite="PRAGMA foreign_keys = OFF")
        for table in self.tables:
            links = [link for link in self.links if link.child is table]
            parts = self._columns(table, links)
            if self.engine == "sqlite":
                parts += self._foreign_keys(links, as_chosen)
            self._create_table(table, parts)
            names = ["id", "status", "tenant", "shared", "k"]
            names += [name for link in links for name in link.columns if name not in names]
            db.insert(table.name, [[row[name] for name in names] for row in table.rows])
            for link in links:
                if link.is_indexed and self.engine != "mariadb":  # InnoDB makes its own.
                    db.run(f"CREATE INDEX by_{link.column} ON {link}")
        if self.engine == "sqlite":
            db.run("PRAGMA foreign_keys = ON")
            assert db.rows("PRAGMA foreign_key_check") == []
            return
        for table in self.tables:
            links = [link for link in self.links if link.child is table]
            if keys := self._foreign_keys(links, as_chosen):
                db.run(f"ALTER TABLE {table.name} ADD {', ADD '.join(keys)}")

    def _columns(self, table, links):
        key = ", ".join(table.key)
        parts = ["id int NOT NULL", "status varchar(9)", "tenant int NOT NULL", "shared int"]
        parts.append(f"k {table.key_type.parent}")
        for link in links:
            has_default = link.rule == "SET DEFAULT"
            if link.tenant_column == f"{link.column}_tenant":
                parts.append(f"{link.tenant_column} int" + (" DEFAULT 0" if has_default else ""))
            column = f"{link.column} {link.column_type}" + (" NOT NULL" if link.is_required else "")
            if has_default:
                column += f" DEFAULT {link.parent.key_type.key(0)!r}"
            parts.append(column)
        if table.key_is_primary or table.is_partitioned:
            return [*parts, f"PRIMARY KEY ({key})"]
        return [*parts, "PRIMARY KEY (id)", f"UNIQUE ({key})"]

    def _create_table(self, table, parts):
        statement = f"CREATE TABLE {table.name} ({', '.join(parts)})"
        if self.engine == "sqlite" and table.size % 3 == 0:
            statement += " WITHOUT ROWID"
        if table.is_partitioned:
            statement += " PARTITION BY HASH (k)"
            for part in range(2):
                statement += (
                    f"; CREATE TABLE {table.name}_{part} PARTITION OF {table.name}"
                    f" FOR VALUES WITH (MODULUS 2, REMAINDER {part})"
                )
        self.db.run(statement)

    def _foreign_keys(self, links, as_chosen):
        keys = []
        for link in links:
            rule = RULE_OF_ACTION[link.action] if as_chosen and link.is_chosen else link.rule
            if rule:
                keys.append(
                    f"FOREIGN KEY ({', '.join(link.columns)})"
                    f" REFERENCES {link.parent.name} ({', '.join(link.parent.key)})"
                    f" {link.match} ON DELETE {rule}"
                    + (f" ({link.column})" if link.lists_columns else "")
                    + (" DEFERRABLE INITIALLY DEFERRED" if link.is_deferred else "")
                )
        return keys

    def drop(self):
        drops = "; ".join(f"DROP TABLE {table.name} CASCADE" for table in self.tables)
        self.db.run(
            sqlite=f"PRAGMA foreign_keys = OFF; {drops.replace(' CASCADE', '')}",
            postgresql=drops,
            mariadb=f"SET foreign_key_checks = 0; {drops}; SET foreign_key_checks = 1",
        )

    def contents(self):
        return {
            table.name: self.db.rows(f"SELECT * FROM {table.name} ORDER BY id")
            for table in self.tables
        }
