"""A lease guards a row in PostgreSQL, whose address is in DATABASE_URL.

PostgreSQL cannot see whether a lease is live. So a new holder stamps its token on the row before
reading it, and writes only where the row still carries that token.
"""

import os
import uuid
from typing import Any

import psycopg
from fencepost import Client, Lease

Database = psycopg.Connection[tuple[Any, ...]]


def stamp_and_read(db: Database, lease: Lease) -> int:
    row = db.execute(
        "UPDATE accounts SET token = %(token)s"
        " WHERE name = %(name)s AND token <= %(token)s RETURNING balance",
        {"name": lease.name, "token": lease.token},
    ).fetchone()
    if row is None:
        raise SystemExit(f"{lease.holder} is fenced: a later holder has stamped the row")
    return int(row[0])


def write(db: Database, lease: Lease, balance: int) -> None:
    changed = db.execute(
        "UPDATE accounts SET balance = %s WHERE name = %s AND token = %s",
        (balance, lease.name, lease.token),
    ).rowcount
    print(f"{lease.holder} writes {balance}: {'applied' if changed else 'fenced'}")


def main() -> None:
    name = f"examples/account-{uuid.uuid4()}"
    with Client() as client, psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as db:
        # Tokens need 53 bits, so the column is a BIGINT.
        db.execute(
            "CREATE TABLE IF NOT EXISTS accounts"
            " (name TEXT PRIMARY KEY, balance BIGINT NOT NULL, token BIGINT NOT NULL)"
        )
        db.execute("INSERT INTO accounts VALUES (%s, 100, 0)", (name,))

        a = client.lease(name, holder="a", ttl=3)
        seen_by_a = stamp_and_read(db, a)
        a.detach()  # As if it had paused: its renewals stop.

        with client.lease(name, holder="b") as b:
            seen_by_b = stamp_and_read(db, b)
            write(db, a, seen_by_a + 1)  # Too late, though b has not written yet.
            write(db, b, seen_by_b + 20)
            print(f"the balance is {stamp_and_read(db, b)}")


if __name__ == "__main__":
    main()
