"""Let each target remember the database that it has reached."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("targets", sa.Column("reached", sa.JSON(), nullable=True))
