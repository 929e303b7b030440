"""What a careful programmer would write: `python loop.py URL CUTOFF`. 1,000 roots a batch, children first."""

import sys

import psycopg

with psycopg.connect(sys.argv[1]) as connection:
    last = 0
    roots = "SELECT id FROM process WHERE id > %s AND created_at < %s AND status = 'done' ORDER BY id LIMIT 1000 FOR UPDATE"
    while ids := [row[0] for row in connection.execute(roots, [last, sys.argv[2]])]:
        connection.execute(
            "DELETE FROM log USING step WHERE log.step_id = step.id AND step.process_id = ANY(%s)",
            [ids],
        )
        connection.execute("DELETE FROM step WHERE process_id = ANY(%s)", [ids])
        connection.execute("DELETE FROM process WHERE id = ANY(%s)", [ids])
        connection.commit()
        last = ids[-1]
