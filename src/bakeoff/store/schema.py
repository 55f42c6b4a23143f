"""The store's tables. Each entry of MIGRATIONS takes a store from one version to the next.

A released entry is never edited: a change to the schema is a new entry.
"""

import re

STRETCH = 4096
# What ranking needs of a run that has ended. All of it can be worked out again from the cells.
OUTLINES = [
    """CREATE TABLE outlines (
        run_id INTEGER NOT NULL REFERENCES runs,
        part TEXT NOT NULL,
        checksum INTEGER NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (run_id, part)
    )""",
]
MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE boards (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            kind TEXT NOT NULL,
            written_at DOUBLE PRECISION NOT NULL
        )""",
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY,
            board_id INTEGER NOT NULL REFERENCES boards,
            number INTEGER NOT NULL,
            run TEXT NOT NULL,
            UNIQUE (board_id, number)
        )""",
        # A resume may change a case's `position`, but never its `slot`. Cells are indexed by that,
        # so that the index grows at its end whatever the ids are, which is quicker.
        """CREATE TABLE run_cases (
            run_id INTEGER NOT NULL REFERENCES runs,
            slot INTEGER NOT NULL,
            position INTEGER NOT NULL,
            case_id TEXT NOT NULL,
            digest TEXT NOT NULL,
            fields TEXT NOT NULL,
            prompts TEXT NOT NULL,
            PRIMARY KEY (run_id, case_id)
        )""",
        # `calls` comes last so that reading outcomes never touches the pages of long outputs.
        """CREATE TABLE cells (
            run_id INTEGER NOT NULL REFERENCES runs,
            slot INTEGER NOT NULL,
            variant TEXT NOT NULL,
            rep INTEGER NOT NULL,
            status TEXT NOT NULL,
            outcome TEXT NOT NULL,
            calls TEXT NOT NULL,
            PRIMARY KEY (run_id, slot, variant, rep)
        )""",
    ],
    [
        "ALTER TABLE boards ADD COLUMN champion TEXT",
        "ALTER TABLE boards ADD COLUMN experiment_id INTEGER",
        "ALTER TABLE runs ADD COLUMN reset_id INTEGER",
        # A row for each wording of a variant: a record belongs to the prompt that earned it.
        """CREATE TABLE variants (
            id INTEGER PRIMARY KEY,
            board_id INTEGER NOT NULL REFERENCES boards,
            name TEXT NOT NULL,
            revision TEXT NOT NULL,
            is_current INTEGER NOT NULL,
            definition TEXT,
            tally TEXT NOT NULL DEFAULT '{}',
            UNIQUE (board_id, name, revision)
        )""",
        """CREATE TABLE outcomes (
            id INTEGER PRIMARY KEY,
            board_id INTEGER NOT NULL REFERENCES boards,
            variant_id INTEGER NOT NULL REFERENCES variants,
            uid TEXT NOT NULL,
            alias TEXT,
            at DOUBLE PRECISION NOT NULL,
            stored_at DOUBLE PRECISION NOT NULL,
            outcome TEXT NOT NULL,
            UNIQUE (board_id, uid)
        )""",
        "CREATE UNIQUE INDEX outcome_aliases ON outcomes (board_id, alias) WHERE alias IS NOT NULL",
        # Outcomes up to this id are in the variants' tallies.
        "CREATE TABLE tallied (outcome_id INTEGER NOT NULL)",
        "INSERT INTO tallied VALUES (0)",
        """CREATE TABLE early_ratings (
            uid TEXT PRIMARY KEY,
            rating INTEGER NOT NULL
        )""",
        """CREATE TABLE experiments (
            id INTEGER PRIMARY KEY,
            board_id INTEGER NOT NULL REFERENCES boards,
            terms TEXT NOT NULL,
            arms TEXT NOT NULL,
            odds TEXT,
            progress TEXT NOT NULL
        )""",
        # `unit` is the first assignment of the same key, and null on that one itself.
        """CREATE TABLE assignments (
            id INTEGER PRIMARY KEY,
            nonce TEXT NOT NULL,
            board_id INTEGER NOT NULL REFERENCES boards,
            variant_id INTEGER NOT NULL REFERENCES variants,
            at DOUBLE PRECISION NOT NULL,
            probability DOUBLE PRECISION NOT NULL,
            key TEXT,
            experiment_id INTEGER NOT NULL,
            arm INTEGER,
            odds TEXT,
            unit INTEGER,
            deadline DOUBLE PRECISION,
            metric TEXT
        )""",
        """CREATE INDEX first_assignments ON assignments (board_id, experiment_id, key)
            WHERE key IS NOT NULL AND unit IS NULL""",
        """CREATE TABLE answers (
            id INTEGER PRIMARY KEY,
            unit INTEGER NOT NULL,
            assignment_id INTEGER NOT NULL,
            experiment_id INTEGER NOT NULL,
            arm INTEGER NOT NULL,
            value DOUBLE PRECISION NOT NULL,
            UNIQUE (unit, assignment_id)
        )""",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            board_id INTEGER NOT NULL REFERENCES boards,
            event TEXT NOT NULL
        )""",
        """CREATE TABLE resets (
            id INTEGER PRIMARY KEY,
            board_id INTEGER NOT NULL REFERENCES boards,
            experiment_id INTEGER
        )""",
        """CREATE TABLE reset_outcomes (
            reset_id INTEGER NOT NULL REFERENCES resets,
            id INTEGER NOT NULL,
            board_id INTEGER NOT NULL,
            variant_id INTEGER NOT NULL,
            uid TEXT NOT NULL,
            alias TEXT,
            at DOUBLE PRECISION NOT NULL,
            stored_at DOUBLE PRECISION NOT NULL,
            outcome TEXT NOT NULL,
            PRIMARY KEY (reset_id, id)
        )""",
    ],
    [
        "ALTER TABLE runs ADD COLUMN owed_usd DOUBLE PRECISION NOT NULL DEFAULT 0",
        # No outcome in a stretch of ids is later than this. An index on time would slow `record`.
        """CREATE TABLE stretches (
            number INTEGER NOT NULL UNIQUE,
            latest_at DOUBLE PRECISION NOT NULL
        )""",
        f"INSERT INTO stretches SELECT id / {STRETCH}, max(at) FROM outcomes GROUP BY 1",
    ],
    OUTLINES,
]

TABLES = [
    made[1] for step in MIGRATIONS for sql in step if (made := re.match(r"CREATE TABLE (\w+)", sql))
]
