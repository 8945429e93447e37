"""The log, the snapshots and the published records, in one SQLite file."""

import asyncio
import sqlite3
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from streamer.adapters.service.follower import compute
from streamer.adapters.service.store import LogGapError, Page, choose_snapshot
from streamer.engine.judge.records import Record
from streamer.engine.judge.snapshot import Snapshot
from streamer.errors import StateError

T = TypeVar("T")

FORMAT = 1
KEPT_ROWS = 1_000_000
"""Of alerts, of rejected records and of rejected events; older ones are dropped."""
_PAGE_ENTRIES = 64

_SCHEMA = f"""
BEGIN;
CREATE TABLE log (offset INTEGER PRIMARY KEY AUTOINCREMENT, entry BLOB NOT NULL);
CREATE TABLE snapshots (shard INTEGER, offset INTEGER, snapshot BLOB NOT NULL, PRIMARY KEY (shard, offset));
CREATE TABLE alert (number INTEGER PRIMARY KEY, identity TEXT UNIQUE, record TEXT NOT NULL);
CREATE TABLE rejected (number INTEGER PRIMARY KEY, identity TEXT UNIQUE, record TEXT NOT NULL);
CREATE TABLE rejected_event (number INTEGER PRIMARY KEY, position TEXT UNIQUE, event BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SqliteStore:
    def __init__(self, directory: Path) -> None:
        self.path = directory / "state.sqlite"
        self._thread = ThreadPoolExecutor(1, "sqlite")
        try:
            # Rejected events are kept here, and events hold personal data.
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = _open(self.path)
        except (OSError, sqlite3.Error) as error:
            is_busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            cause = "another process is using it; stop that one, or set another state_dir" if is_busy else error
            raise StateError(f"{self.path}: {cause}") from None

    def close(self) -> None:
        self._thread.shutdown()
        self._database.close()

    async def append(self, entries: Sequence[bytes], rejected_events: Sequence[tuple[str, bytes]] = ()) -> None:
        def write(database: sqlite3.Connection) -> None:
            database.executemany("INSERT INTO log (entry) VALUES (?)", zip(entries))
            # The events of one envelope share its position, and the first stands for them.
            keep = "INSERT OR IGNORE INTO rejected_event (position, event) VALUES (?, ?)"
            database.executemany(keep, rejected_events)

        await self._transact(write)

    async def read(self, offset: int) -> Page:
        def select(database: sqlite3.Connection) -> Page:
            # SQLite numbers rows from 1, and the log's offsets count from 0.
            query = "SELECT offset - 1, entry FROM log WHERE offset > ? ORDER BY offset LIMIT ?"
            entries = database.execute(query, [offset, _PAGE_ENTRIES]).fetchall()
            (end,) = database.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()
            if (entries[0][0] if entries else end) != offset:
                raise LogGapError(offset)
            return Page(entries, end)

        return await self._transact(select)

    async def trim(self, offset: int) -> None:
        def delete(database: sqlite3.Connection) -> None:
            database.execute("DELETE FROM log WHERE offset <= ?", [offset])
            for table in ("alert", "rejected", "rejected_event"):
                database.execute(f"DELETE FROM {table} WHERE number <= (SELECT max(number) FROM {table}) - {KEPT_ROWS}")

        await self._transact(delete)

    async def load_snapshot(self, shard: int) -> Snapshot | None:
        query = "SELECT snapshot FROM snapshots WHERE shard = ?"
        rows = await self._transact(lambda database: database.execute(query, [shard]).fetchall())
        found = await compute(lambda: choose_snapshot(shard, (snapshot for (snapshot,) in rows)))
        return found[1] if found else None

    async def save_snapshots(self, offset: int, snapshots: Mapping[int, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            for shard, snapshot in snapshots.items():
                previous = "SELECT max(offset) FROM snapshots WHERE shard = ?1 AND offset < ?2"
                database.execute(f"DELETE FROM snapshots WHERE shard = ?1 AND offset < ({previous})", [shard, offset])
                database.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?)", [shard, offset, snapshot])

        await self._transact(write)

    async def publish(self, records: Sequence[Record]) -> None:
        def write(database: sqlite3.Connection) -> None:
            seen: Counter[str] = Counter()
            for record in records:
                if record["type"] == "tombstone":
                    continue
                identity = record.get("id") or f"{record['position']} {record['metric']}"
                # The events of one envelope share its position.
                seen[identity] += 1
                statement = f"INSERT OR IGNORE INTO {record['type']} (identity, record) VALUES (?, ?)"
                database.execute(statement, [f"{identity} {seen[identity]}", msgspec.json.encode(record).decode()])

        await self._transact(write)

    async def published(self, kind: Literal["alert", "rejected"], start: int, limit: int) -> tuple[list[Record], int]:
        """A page of records, the newest first, and the number of all."""

        def select(database: sqlite3.Connection) -> tuple[list[Record], int]:
            rows = database.execute(f"SELECT record FROM {kind} ORDER BY number DESC LIMIT ? OFFSET ?", [limit, start])
            records = [msgspec.json.decode(record) for (record,) in rows]
            return records, database.execute(f"SELECT count(*) FROM {kind}").fetchone()[0]

        return await self._transact(select)

    async def rejected_event(self, position: str) -> bytes | None:
        query = "SELECT event FROM rejected_event WHERE position = ?"
        row = await self._transact(lambda database: database.execute(query, [position]).fetchone())
        return bytes(row[0]) if row else None

    async def _transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def run() -> T:
            with self._database:
                return work(self._database)

        return await asyncio.get_running_loop().run_in_executor(self._thread, run)


def _open(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=1, check_same_thread=False)
    # The exclusive lock keeps a second process out; FULL syncs each commit, so an answer means "on disk".
    database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        database.close()
        raise StateError(f"{path} has format {version}, and this version reads up to {FORMAT}: upgrade it")
    if version == 0:
        database.executescript(_SCHEMA)
    return database
