"""Undoing a purge that cut two links of one row, which have a column in common."""

from support.besom import purge


def test_both_links_are_restored(besom, db):
    db.run(
        """CREATE TABLE job (tenant int, id int, status varchar(9), PRIMARY KEY (tenant, id));
        CREATE TABLE note (id int PRIMARY KEY, tenant int, a int, b int,
            FOREIGN KEY (tenant, a) REFERENCES job (tenant, id),
            FOREIGN KEY (tenant, b) REFERENCES job (tenant, id) ON DELETE SET NULL);
        INSERT INTO job VALUES (1, 1, 'done'); INSERT INTO note VALUES (1, 1, 1, 1);"""
    )
    besom.define(db, purge(related={"note(tenant, a)": "unlink"}))
    _, left = besom.round_trip(db)
    assert left["note"] == [(1, None, None, None)]
