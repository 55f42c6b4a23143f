"""A PostgreSQL server of the tests' own, on loopback, with its default durability."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "s3cr3t"


class PostgresServer:
    @staticmethod
    def programs():
        found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
        return next((Path(path).resolve().parent for path in found if path), None)

    def __enter__(self):
        self._folder, self._numbers = Path(tempfile.mkdtemp()), itertools.count()
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._run("initdb", "-Ddata", "-Uteam", "-Apassword", "--pwfile=password", "-EUTF8", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k ''"
        self._run("pg_ctl", "start", "-Ddata", "--wait", "-llog", "-o", options)

    def stop(self):
        """As a crash would: with no checkpoint, and no time for clients to finish."""
        self._run("pg_ctl", "stop", "-Ddata", "--wait", "--mode=immediate")

    def url(self):
        """Of a new, empty database."""
        import psycopg

        server, name = (
            f"postgresql://team:{PASSWORD}@127.0.0.1:{self.port}",
            f"d{next(self._numbers)}",
        )
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *args):
        command = [self.programs() / program, *args]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)
