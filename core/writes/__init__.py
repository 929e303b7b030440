"""The write layer: the only code that changes the rows of a target.

A task opens a transaction with `TargetWriter` and calls `insert_rows`, `update_rows`,
`delete_rows` or `truncate_tables` in it. Each of these takes its locks, archives the old values
if the run keeps undo, makes the change, and checks that the change took effect.
"""
