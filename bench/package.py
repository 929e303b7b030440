"""Time and peak memory of exports and imports: `python bench/package.py`."""

from measuring import ENGINES, fill_shop, fresh, measured, server_of

from besom.core.model.wording import size


def main() -> None:
    print("| Rows | Job | Time | Peak memory |\n|---|---|---|---|")
    with server_of("postgresql") as server, fresh("postgresql", server) as (db, besom):
        fill_shop(db, 10)
        for tenant in ("1", None):
            besom.package(db, tenancy={"column": "tenant_id"})
            out = measured(besom, "export", tenant=tenant, password="secret")
            job = f"Export, encrypted, to {size(besom.file.stat().st_size)}"
            print(
                f"| {out['written']:,} | {job} | {out['seconds']:.1f} s | {out['mb']:.0f} MB |",
                flush=True,
            )
            for engine in ENGINES if tenant else ["postgresql"]:
                with server_of(engine) as other, fresh(engine, other) as (to, _):
                    run = measured(besom.package(db, {"to": to}), "import_", password="secret")
                    assert sum(to.counts(*db.tables())) == out["written"]
                    print(
                        f"| | Import into {engine} | {run['seconds']:.1f} s | {run['mb']:.0f} MB |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
