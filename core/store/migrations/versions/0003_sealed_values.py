"""Record when a run was forgotten, and keep releases that cannot decrypt columns out of the store.

A migration has no key, so `sealing.py` encrypts the old values afterwards.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("runs", sa.Column("forgotten_at", sa.DateTime(), nullable=True))
