"""One harness on one model, as a function from a Request to a Reply."""

import errno
import hashlib
import os
import re
from functools import partial
from pathlib import Path
from threading import Event

from bakeoff.backends.agents.adapter import Invocation, Report, Route
from bakeoff.backends.agents.replies import judged, reply_from
from bakeoff.backends.agents.routes import ADAPTERS, Pair
from bakeoff.backends.agents.workshop import TooLarge, Workshop, changes_in, workspace_with
from bakeoff.backends.excerpts import excerpt
from bakeoff.backends.sandbox.container import Container
from bakeoff.backends.sandbox.job import Job, NotStarted
from bakeoff.backends.sandbox.programs import find, search_path
from bakeoff.backends.sandbox.running import on_thread
from bakeoff.records.encoding import as_text, digest
from bakeoff.records.errors import InputError, Outage
from bakeoff.records.harness import Harness
from bakeoff.records.model import Reply, Request
from bakeoff.records.secrets import protect_url

_USUAL_TIMEOUT_S = 3600
_MODEL = re.compile(r"\{\{ *model *\}\}")
_NETWORK_SETTINGS = re.compile(r"(?i:(https?|no)_proxy)|SSL_CERT_FILE|NODE_EXTRA_CA_CERTS")


class Agent:
    """It keeps its own time, so that a cell that times out still has its diff and transcript."""

    def __init__(self, pair: Pair, workshop: Workshop, timeout: float | None) -> None:
        self._pair, self._workshop, self._timeout = pair, workshop, timeout or _USUAL_TIMEOUT_S
        self._harness, self._endpoint = pair.harness, pair.endpoint()
        program, route = _command(pair.harness, workshop), pair.route()
        own = pair.adapter.invoke(route, workshop.is_confined)
        command = [*program, *own.args, *pair.harness.args]
        env = {**_passed_on(pair.harness), **own.env}
        self._invocation = Invocation(_with_model(command, route, pair), env, own.home_files)

    async def __call__(self, request: Request) -> Reply:
        return await on_thread(partial(self._work, request))

    def _work(self, request: Request, stop: Event) -> Reply:
        workshop, (command, env, home_files) = self._workshop, self._invocation
        prompt = "\n\n".join(as_text(message["content"]) for message in request.messages)
        if self._harness.name in ADAPTERS and prompt.startswith("/"):
            prompt = f" {prompt}"  # or it would be taken for one of the agent's own commands
        try:
            source = workshop.files(request.case)
            with workspace_with(before := source.read(), source.is_repository) as folder:
                job = Job(
                    command,
                    folder,
                    prompt.encode(errors="replace"),
                    env,
                    home_files,
                    network=self._harness.network,
                    timeout=self._timeout,
                    memory_mb=self._harness.memory_mb,
                    output_mb=64,
                )
                done = workshop.run(job, stop)
                try:
                    report = self._pair.adapter.read(done)
                except (TypeError, AttributeError):  # events of another shape than those known
                    report = Report()
                reply = reply_from(report, done, self._endpoint)
                try:
                    reply.diff = changes_in(folder, before)
                    reply.workspace = workshop.keep(folder, f"{request.variant}-{request.case_id}")
                except TooLarge as error:
                    report.failure = str(error)
                except OSError as error:
                    if error.errno != errno.ENAMETOOLONG:
                        raise
                    report.failure = "it made a path that is too long to read"
        except (NotStarted, InputError, OSError) as error:
            raise Outage(f"cannot run the agent: {error}", retry=False, patience=3) from None
        return judged(reply, report, done, self._harness.name in ADAPTERS)


def version_of(harness: Harness, workshop: Workshop, stop: Event) -> str:
    """What a built-in agent says, in the sandbox; for another program, a hash of its files."""
    command = _command(harness, workshop)
    if harness.version:
        return harness.version
    if harness.name not in ADAPTERS:
        files = [Path(word) for word in command if word[:1] == "/" and os.path.isfile(word)]  # noqa: PTH113
        return digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])
    with workspace_with({}) as folder:
        try:
            done = workshop.run(Job([*command, "--version"], folder, timeout=120), stop)
        except NotStarted as error:
            raise InputError(f"{harness.name} does not start in the sandbox: {error}.") from None
    if done.code or not (version := done.stdout.strip()):
        said = excerpt(done.stderr, from_end=True)
        raise InputError(
            f"{harness.name} does not start in the sandbox ({done.ending}): {said}. If it needs "
            "files that it cannot see there, list them: sandbox=Bubblewrap(read=[FOLDER])."
        )
    return version.splitlines()[-1]


def _command(harness: Harness, workshop: Workshop) -> list[str]:
    """The program, and any file beside the eval that it is given, by their absolute paths."""
    adapter = ADAPTERS.get(harness.name)
    program, *words = harness.command or [adapter.PROGRAM if adapter else harness.name]
    if isinstance(workshop.sandbox, Container):  # which has files of its own
        return [program, *words]
    if "/" in program:
        program = str(workshop.sources.path(program))
    if not (found := find(program, search_path())):
        hint = (
            f"Install it: npm install -g {adapter.PACKAGE}" if adapter else "Check its `command`."
        )
        raise InputError(f"Harness {harness.name!r} needs {program}, which is not found. {hint}")
    paths = [workshop.sources.path(word) for word in words]
    return [found, *(str(p) if os.path.isfile(p) else w for p, w in zip(paths, words, strict=True))]  # noqa: PTH113


def _with_model(command: list[str], route: Route, pair: Pair) -> list[str]:
    if route.model is None and any(map(_MODEL.search, command)):
        raise InputError(f"Harness {pair.harness.name!r} has {{{{model}}}}, so give it `models`.")
    return [_MODEL.sub(lambda _: route.model or "", word) for word in command]


def _passed_on(harness: Harness) -> dict[str, str]:
    if missing := [name for name in harness.env if name not in os.environ]:
        raise InputError(f"Harness {harness.name!r} needs the variable {missing[0]}: set it.")
    names = [name for name in os.environ if harness.network and _NETWORK_SETTINGS.fullmatch(name)]
    for name in names:
        protect_url(os.environ[name])
    return {name: os.environ[name] for name in (*names, *harness.env)}
