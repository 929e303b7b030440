"""Deciding which rows a task is about, without taking those rows out of the database.

Everything here ends in SQL conditions, which tasks then count, read or delete by. Start with
`keys`, which keeps sets of keys in temporary tables, and `walk`, which fills them along links.

- A purge uses `roots` (which rows are due), `tree` (what happens along each link), `family`
  (what goes with the roots, and which roots must stay) and `windows` (ranges of a large table).
- An export uses `subset`, which combines `tenancy`, `tenant_rows` and `related`.
- `emptying` orders whole tables by their links, and `samples` reads a few rows for a person.
"""
