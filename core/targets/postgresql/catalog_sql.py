"""Fragments of SQL that several queries on PostgreSQL's catalog share."""

from ..base.sql import Sql


def column_names(relation: Sql, column_numbers: Sql) -> Sql:
    """Return an expression that turns an array of a relation's column numbers into their names."""
    return f"""ARRAY(SELECT a.attname::text
        FROM unnest({column_numbers}) WITH ORDINALITY k(number, place)
        LEFT JOIN pg_attribute a ON a.attrelid = {relation} AND a.attnum = k.number
        ORDER BY k.place)"""
