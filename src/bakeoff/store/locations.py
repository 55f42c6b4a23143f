"""Where a store is: a SQLite file, or a PostgreSQL URL."""

import os
import re
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from bakeoff.records.errors import StoreError
from bakeoff.records.secrets import protect

Location: TypeAlias = str | os.PathLike[str] | None

MEMORY = ":memory:"
_USUAL_FOLDER = ".bakeoff"
# Not urlsplit: a password with an unescaped "/" or "@" must be hidden too.
_IN_LOGIN = re.compile(r"(://[^:/]*:)(.*)(?=@)", re.S)
_IN_QUERY = re.compile(r"([?&]\w*password=)([^&]*)")
# A mistyped URL, or libpq's other notation, would become a file named after the password.
_NO_PATH = re.compile(r"://|^postgres(ql)?:|\b(password|dbname) *=", re.I)


def without_password(text: str) -> str:
    return _IN_LOGIN.sub(r"\1***", _IN_QUERY.sub(r"\1***", text))


class Address:
    """A PostgreSQL URL that prints without its password. `os.fspath` gives it whole."""

    def __init__(self, url: str) -> None:
        self._url = url
        found = _IN_QUERY.findall(url) + _IN_LOGIN.findall(_IN_QUERY.sub("", url))
        self._passwords = {form for _, each in found if each for form in (each, unquote(each))}
        for password in self._passwords:
            # A word such as "postgres" may well be in a case or a name, which must stay as it is.
            is_word = password.isalpha() and password.islower()
            for secret in [f":{password}@", f"password={password}"] if is_word else [password]:
                protect(secret)

    def __fspath__(self) -> str:
        return self._url

    def __repr__(self) -> str:
        return without_password(self._url)

    def scrubbed(self, message: str) -> str:
        """A driver's message. It may quote any piece of a URL that it could not make sense of."""
        pieces = {piece for each in self._passwords for piece in [each, *re.split("[@/:?]", each)]}
        for piece in sorted(filter(None, pieces), key=len, reverse=True):
            message = re.sub(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", "***", message)
        return message


def store_path(location: Location = None) -> Path | Address:
    """The store that was asked for, else `BAKEOFF_STORE`, else the one in this folder."""
    name = os.fspath(location or os.environ.get("BAKEOFF_STORE") or f"{_USUAL_FOLDER}/bakeoff.db")
    if name.startswith(("postgresql://", "postgres://")):
        return Address(name)
    if _NO_PATH.search(name):
        raise StoreError("A store is the path of a SQLite file, or a postgresql:// URL.")
    try:
        path = Path(name).expanduser().absolute()
    except RuntimeError:
        raise StoreError(f"Cannot use the store {name}: there is no such home folder.") from None
    return path / "bakeoff.db" if os.path.isdir(path) or name.endswith("/") else path  # noqa: PTH112


def folder_beside(store: Path | Address) -> Path:
    """Where a run's own files go."""
    return store.parent if isinstance(store, Path) else Path(_USUAL_FOLDER).absolute()


def make_folder(folder: Path) -> None:
    """A folder that bakeoff makes, or that has its name, keeps itself out of git."""
    is_ours = not folder.exists() or folder.name == _USUAL_FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    if is_ours and not (ignore := folder / ".gitignore").exists():
        ignore.write_text("*\n")
