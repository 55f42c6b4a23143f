"""Who is asking: the admin's and the app's tokens, and the pass that a browser gets for one."""

import hmac
import os
import re
import time
from enum import IntEnum
from pathlib import Path

from bakeoff.readers.files import read_text
from bakeoff.records.errors import InputError
from bakeoff.records.secrets import protect

PASS_SECONDS = 7 * 86_400
_TOKEN = re.compile(r"[!-~]{16,512}")


class Rights(IntEnum):
    NONE = 0
    APP = 1
    ADMIN = 2


def read_token(holder: str, file: Path | None) -> str | None:
    """From the file, else from the environment. A flag would show in the list of processes."""
    variable = f"BAKEOFF_{holder.upper()}_TOKEN"
    token = read_text(file) if file else os.environ.get(variable)
    if token is None:
        return None
    protect(token)
    if not _TOKEN.fullmatch(token := token.strip()):
        raise InputError(
            f"{file or variable}: a token is 16 to 512 ASCII characters without spaces. "
            "Make one with `openssl rand -hex 24`."
        )
    return token


class Tokens:
    """With neither token, whoever can connect is the admin."""

    def __init__(self, admin: str | None = None, app: str | None = None) -> None:
        if admin and admin == app:
            raise InputError("The app token must differ from the admin token.")
        self.required = bool(admin or app)
        self._admin, self._app = (admin or "").encode(), (app or "").encode()

    def rights_of(self, offered: bytes) -> Rights:
        for token, rights in ((self._admin, Rights.ADMIN), (self._app, Rights.APP)):
            if token and hmac.compare_digest(offered, token):
                return rights
        return Rights.NONE

    def new_pass(self) -> str:
        """What a browser keeps in place of the admin token. Changing the token voids it."""
        return self._signed(str(int(time.time()) + PASS_SECONDS))

    def honours(self, offered: str) -> bool:
        expiry = offered.partition(".")[0]
        is_ours = hmac.compare_digest(offered.encode(), self._signed(expiry).encode())
        return bool(self._admin) and is_ours and int(expiry) > time.time()

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._admin, expiry.encode(), 'sha256').hex()}"
