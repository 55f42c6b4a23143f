"""The end of a run: its standings, and the files or the hook that they go to."""

from urllib.parse import quote

from bakeoff.evals.callbacks import Context
from bakeoff.evals.declaration import Declaration
from bakeoff.records.errors import StoreError
from bakeoff.records.standings import Standings
from bakeoff.store.locations import folder_beside, make_folder
from bakeoff.store.runs import StoredRun


async def conclude(declared: Declaration, stored: StoredRun, ctx: Context) -> Standings:
    """The run's standings, read back from the store as `show` would, and exported."""
    from bakeoff.ranking.outlines import keep_outline
    from bakeoff.ranking.standings import rank_sheet

    standings = rank_sheet(keep_outline(stored))
    if export := declared.hook("export"):
        await export.call(None, (standings,), ctx)
    elif declared.export is not False:
        name = quote(stored.run.board, safe=" ")
        name = name if name.strip(".") else name.replace(".", "%2E")
        home = folder_beside(stored.db.path)
        folder = home / "leaderboards" / name / str(stored.run.number)
        try:
            make_folder(home)
            folder.mkdir(parents=True, exist_ok=True)
            for suffix, format in (("md", "markdown"), ("json", "json")):
                (folder / f"leaderboard.{suffix}").write_text(standings.render(format), "utf-8")
        except OSError as error:
            message = f"The run is stored, but {folder} cannot be written: {error.strerror}."
            raise StoreError(message) from error
    return standings
