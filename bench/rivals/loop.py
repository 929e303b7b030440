"""Delete old processes as a careful programmer would: `python loop.py URL CUTOFF`.

Each batch takes 1,000 roots, and deletes their children first.
"""

import sys

import psycopg

NEXT_ROOTS = (
    "SELECT id FROM process WHERE id > %s AND created_at < %s AND status = 'done'"
    " ORDER BY id LIMIT 1000 FOR UPDATE"
)

url, cutoff = sys.argv[1:]
with psycopg.connect(url) as connection:
    last_id = 0
    while ids := [row[0] for row in connection.execute(NEXT_ROOTS, [last_id, cutoff])]:
        connection.execute(
            "DELETE FROM log USING step WHERE log.step_id = step.id AND step.process_id = ANY(%s)",
            [ids],
        )
        connection.execute("DELETE FROM step WHERE process_id = ANY(%s)", [ids])
        connection.execute("DELETE FROM process WHERE id = ANY(%s)", [ids])
        connection.commit()
        last_id = ids[-1]
