"""Measure the time and peak memory of exports and imports: `python bench/package.py`."""

from measuring import ENGINES, fill_shop, fresh, measured, print_header, print_row, server_of

from besom.core.model.wording import size


def main() -> None:
    print_header("Rows", "Job", "Time", "Peak memory")
    with server_of("postgresql") as server, fresh("postgresql", server) as (db, besom):
        fill_shop(db, 10)
        # One tenant is imported into every engine, and then all tenants into PostgreSQL.
        for tenant, engines in (("1", ENGINES), (None, ("postgresql",))):
            besom.package(db, tenancy={"column": "tenant_id", "shared": ["products"]})
            export = measured(besom, "export", tenant=tenant, password="secret")
            job = f"Export, encrypted, to {size(besom.file.stat().st_size)}"
            print_row(
                f"{export.written:,}",
                job,
                f"{export.seconds:.1f} s",
                f"{export.peak_megabytes:.0f} MB",
            )
            for engine in engines:
                with (
                    server_of(engine) as other_server,
                    fresh(engine, other_server) as (destination, _),
                ):
                    besom.package(db, {"to": destination})
                    run = measured(besom, "import_", password="secret")
                    assert sum(destination.counts(*db.tables())) == export.written
                    print_row(
                        "",
                        f"Import into {engine}",
                        f"{run.seconds:.1f} s",
                        f"{run.peak_megabytes:.0f} MB",
                    )


if __name__ == "__main__":
    main()
