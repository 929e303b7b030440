"""Alembic runs this script, inside the transaction that `store.migrate` hands to it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
