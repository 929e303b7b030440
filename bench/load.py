"""A 1 GB CSV file into PostgreSQL, beside `psql \\copy`, and into another file: `python bench/load.py [MEGABYTES]`."""

import os
import subprocess
import sys
import time
from pathlib import Path

from measuring import fresh, measured, server_of

from support.besom import load

TABLE = """DROP TABLE IF EXISTS sale; CREATE TABLE sale (
    id bigint PRIMARY KEY, customer varchar(60), amount numeric(10, 2), sold_at timestamp, note text); CHECKPOINT"""


def write(path: Path, megabytes: int) -> int:
    """Every tenth row has a quoted field, and every seventh a NULL."""
    rows = 0
    with path.open("w") as file:
        file.write("id,customer,amount,sold_at,note\n")
        while file.tell() < megabytes * 10**6:
            file.writelines(
                f"{n},Customer {n % 9973},{n % 5000}.{n % 100:02},2026-01-{1 + n % 28:02} 12:{n % 60:02}:00,"
                + (
                    '"Leave it, please, at the ""back"" door"'
                    if not n % 10
                    else "Delivered in good order" * bool(n % 7)
                )
                + "\n"
                for n in range(rows, rows + 50_000)
            )
            rows += 50_000
    return rows


def main(megabytes: int) -> None:
    with server_of("postgresql") as server, fresh("postgresql", server) as (db, besom):
        (folder := besom.path.parent / "drop").mkdir()
        rows, targets = (
            write(folder / "in.csv", megabytes),
            [{"name": "drop", "url": f"csv:///{folder}"}],
        )
        os.sync()
        contents = "SELECT count(*), sum(hashtext(sale::text)) FROM sale"
        db.run(TABLE)
        started = time.perf_counter()
        copy = f"\\copy sale FROM '{folder}/in.csv' CSV HEADER"
        subprocess.run([server.tool("psql"), "-Xq", db.url, "-c", copy], check=True)
        peer, expected = time.perf_counter() - started, db.rows(contents)
        print(f"| {megabytes:,} MB, {rows:,} rows | Time | Peak memory |\n|---|---|---|")
        print(f"| `psql \\copy` | {peer:.1f} s | |")
        besom.define(db.run(TABLE), load("sale", "clear", ("drop", "in.csv")), targets=targets)
        started = time.perf_counter()
        run = measured(besom)
        own = time.perf_counter() - started
        assert db.rows(contents) == expected
        print(
            f"| Into PostgreSQL | {own:.1f} s, {own / peer:.2f} times as long | {run['mb']:.0f} MB |",
            flush=True,
        )
        run = measured(
            besom.define(db, load("out.csv", ("db", "sale"), target="drop"), targets=targets)
        )
        print(f"| From there into a file | {run['seconds']:.1f} s | {run['mb']:.0f} MB |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
