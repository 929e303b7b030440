"""Fragments of SQL that several queries on PostgreSQL's catalog share."""

from ..base.sql import Sql


def column_names(relation: Sql, column_numbers: Sql) -> Sql:
    """Return an expression that turns an array of a relation's column numbers into their names."""
    return f"""ARRAY(SELECT a.attname::text
        FROM unnest({column_numbers}) WITH ORDINALITY k(number, place)
        LEFT JOIN pg_attribute a ON a.attrelid = {relation} AND a.attnum = k.number
        ORDER BY k.place)"""


def fires(enabled: Sql) -> Sql:
    """Return the condition that a trigger or a rule with this setting fires in this session."""
    return f"""{enabled}::text IN ('A', CASE current_setting('session_replication_role')
        WHEN 'replica' THEN 'R' ELSE 'O' END)"""


def calls_no_volatile_function(expression: Sql) -> Sql:
    """Return the condition that a stored expression can be evaluated without side effects."""
    return f"""NOT EXISTS (
        SELECT 1 FROM regexp_matches({expression}::text, 'funcid ([0-9]+)', 'g') AS called (id)
        JOIN pg_proc p ON p.oid = called.id[1]::oid WHERE p.provolatile = 'v')"""


def under_domains(type_oid: Sql) -> Sql:
    """Return a lateral subquery for the type that lies under any number of domains.

    Its one row has that type's `oid`, and `not_null`, which says if one of the domains is NOT NULL.
    """
    return f"""LATERAL (WITH RECURSIVE chain AS (
            SELECT oid, typbasetype, typnotnull FROM pg_type WHERE oid = {type_oid}
            UNION ALL SELECT below.oid, below.typbasetype, below.typnotnull
            FROM chain JOIN pg_type below ON below.oid = chain.typbasetype)
        SELECT max(oid) FILTER (WHERE typbasetype = 0) AS oid, bool_or(typnotnull) AS not_null
        FROM chain)"""


def operator_sql(operator: Sql) -> Sql:
    """Return an expression for the way to write an operator, with its schema.

    `operator` is the alias of a row of `pg_operator`.
    """
    return f"format('OPERATOR(%s.%s)', {operator}.oprnamespace::regnamespace, {operator}.oprname)"


def collation_sql(collation: Sql) -> Sql:
    """Return an expression for a collation's quoted name, given the alias of its catalog row."""
    return f"format('%s.%I', {collation}.collnamespace::regnamespace, {collation}.collname)"


def own_equality(type_oid: Sql) -> Sql:
    """Return a subquery for the OID of the operator by which a type's own index tells equal values.

    It is NULL for a type that borrows its index from another type, as varchar and enums do.
    """
    return f"""(SELECT member.amopopr FROM pg_opclass class
        JOIN pg_am method ON method.oid = class.opcmethod AND method.amname = 'btree'
        JOIN pg_amop member ON member.amopfamily = class.opcfamily AND member.amopstrategy = 3
            AND member.amoplefttype = class.opcintype AND member.amoprighttype = class.opcintype
        WHERE class.opcdefault AND class.opcintype = {type_oid})"""


def hidden_equality(type_oid: Sql) -> Sql:
    """Return a subquery for the way to write a type's equality, or NULL if `=` finds it.

    `=` does not find the operator of an extension outside the search path. The server then says
    nothing, and compares values of a type such as citext as plain text.
    """
    return f"""(SELECT {operator_sql("o")} FROM pg_operator o WHERE o.oid = {own_equality(type_oid)}
        AND NOT (o.oprname = '=' AND pg_operator_is_visible(o.oid)))"""
