"""Measure a load of a large CSV file: `python bench/load.py [MEGABYTES]`.

The file, 1 GB by default, goes into PostgreSQL, beside `psql \\copy`, and from there into another
file.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from measuring import fresh, measured, print_header, print_row, server_of

from support.besom import load

TABLE = """DROP TABLE IF EXISTS sale; CREATE TABLE sale (
    id bigint PRIMARY KEY, customer varchar(60), amount numeric(10, 2), sold_at timestamp,
    note text); CHECKPOINT"""
_DIGEST = "SELECT count(*), sum(hashtext(sale::text)) FROM sale"
_ROWS_PER_WRITE = 50_000
_DEFAULT_MEGABYTES = 1000


def csv_line(number: int) -> str:
    """Return one row of the file. Every tenth has a quoted field, and every seventh a NULL."""
    if number % 10 == 0:
        note = '"Leave it, please, at the ""back"" door"'
    elif number % 7 == 0:
        note = ""
    else:
        note = "Delivered in good order"
    amount = f"{number % 5000}.{number % 100:02}"
    sold_at = f"2026-01-{1 + number % 28:02} 12:{number % 60:02}:00"
    return f"{number},Customer {number % 9973},{amount},{sold_at},{note}\n"


def write_csv(path: Path, megabytes: int) -> int:
    """Write a file of at least that size, and return its number of rows."""
    rows = 0
    with path.open("w") as file:
        file.write("id,customer,amount,sold_at,note\n")
        while file.tell() < megabytes * 10**6:
            file.writelines(map(csv_line, range(rows, rows + _ROWS_PER_WRITE)))
            rows += _ROWS_PER_WRITE
    return rows


def main(megabytes: int) -> None:
    with server_of("postgresql") as server, fresh("postgresql", server) as (db, besom):
        folder = besom.path.parent / "drop"
        folder.mkdir()
        rows = write_csv(folder / "in.csv", megabytes)
        targets = [{"name": "drop", "url": f"csv:///{folder}"}]
        os.sync()

        db.run(TABLE)
        started = time.perf_counter()
        copy = f"\\copy sale FROM '{folder}/in.csv' CSV HEADER"
        subprocess.run([server.tool("psql"), "-Xq", db.url, "-c", copy], check=True)
        psql_seconds = time.perf_counter() - started
        expected = db.rows(_DIGEST)
        print_header(f"{megabytes:,} MB, {rows:,} rows", "Time", "Peak memory")
        print_row("`psql \\copy`", f"{psql_seconds:.1f} s", "")

        db.run(TABLE)
        besom.define(db, load("sale", "clear", ("drop", "in.csv")), targets=targets)
        started = time.perf_counter()
        run = measured(besom)
        besom_seconds = time.perf_counter() - started
        assert db.rows(_DIGEST) == expected
        comparison = f"{besom_seconds:.1f} s, {besom_seconds / psql_seconds:.2f} times as long"
        print_row("Into PostgreSQL", comparison, f"{run.peak_megabytes:.0f} MB")

        besom.define(db, load("out.csv", ("db", "sale"), target="drop"), targets=targets)
        run = measured(besom)
        print_row("From there into a file", f"{run.seconds:.1f} s", f"{run.peak_megabytes:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else _DEFAULT_MEGABYTES)
