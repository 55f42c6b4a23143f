"""The store's tables. Each entry of MIGRATIONS takes a store from one version to the next.

A released entry is never edited: a change to the schema is a new entry.
"""

# "bake" in ASCII, in the file's header: tells a store from any other SQLite file.
APPLICATION_ID = 0x62616B65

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
        """CREATE TABLE run_cases (
            run_id INTEGER NOT NULL REFERENCES runs,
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
            case_id TEXT NOT NULL,
            variant TEXT NOT NULL,
            rep INTEGER NOT NULL,
            status TEXT NOT NULL,
            outcome TEXT NOT NULL,
            calls TEXT NOT NULL,
            PRIMARY KEY (run_id, case_id, variant, rep)
        )""",
    ],
]
