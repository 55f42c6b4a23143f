"""Logs of live outcomes that other tools keep: a profile leaderboard's SQLite file, and a JSONL of
prompt variants by role."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from bakeoff.readers.json_file import read_jsonl
from bakeoff.records.encoding import digest
from bakeoff.records.errors import InputError
from bakeoff.records.names import GENERIC, checked_name
from bakeoff.records.outcome import Outcome
from bakeoff.records.report import outcome_from
from bakeoff.records.secrets import protect_environment

# The place in the file, the role, the variant, and the fields of its report.
_Entry: TypeAlias = tuple[str, Any, Any, dict[str, Any]]


def read_log(path: Path) -> dict[str | None, list[Outcome]]:
    """Outcomes by role, or under None. An id is a digest of its entry, so it is the same in every
    copy of the log, however much has been added since."""
    try:
        with path.open("rb") as file:
            is_database = file.read(16) == b"SQLite format 3\0"
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    protect_environment()
    log: dict[str | None, list[Outcome]] = defaultdict(list)
    copies: Counter[str] = Counter()
    for place, role, variant, fields in (_profiles if is_database else _prompt_variants)(path):
        # A rating may be added later, to an entry that has been imported already.
        key = digest([role, variant, fields | {"rating": None}])
        copies[key] += 1
        try:
            role = None if role is None else checked_name("role", role or GENERIC, "@/")
            report = fields | {"id": f"{key}-{copies[key]}"}
            log[role].append(outcome_from(checked_name("variant name", variant), report, 0))
        except InputError as error:
            raise InputError(f"{path}, {place}: {error}") from None
    if not log:
        raise InputError(f"{path} holds no outcomes.")
    return log


def _profiles(path: Path) -> Iterator[_Entry]:
    # With no write-ahead log to read, `immutable` leaves no files beside it and needs no write bit.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as db:
            for row, ghost, success, latency, used, made, rating, session, at in db.execute(
                "SELECT id, ghost, success, latency_ms, input_tokens, output_tokens, user_rating,"
                " session_key, created_at FROM ghost_outcomes ORDER BY id"
            ):
                # That tool writes 0 for tokens that were not reported.
                tokens = {"input_tokens": used, "output_tokens": made} if used or made else {}
                fields = {"success": success, "latency_ms": latency, "rating": rating}
                yield (
                    f"row {row}",
                    None,
                    ghost,
                    fields | tokens | {"session": session, "at": _utc(at)},
                )
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: not a log of outcomes ({error}). If it is a bakeoff store, use --store."
        ) from None


def _prompt_variants(path: Path) -> Iterator[_Entry]:
    for place, row in read_jsonl(path):
        if "variant_id" not in row or "success" not in row:
            raise InputError(f"{path}, {place}: an outcome needs `variant_id` and `success`.")
        fields = {"success": row["success"], "latency_ms": row.get("latency_ms")}
        yield place, row.get("role") or "", row["variant_id"], fields | {"at": _utc(row.get("ts"))}


def _utc(text: Any) -> Any:
    try:
        at = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return text
    return at if at.tzinfo else at.replace(tzinfo=UTC)
