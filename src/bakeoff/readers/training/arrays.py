"""NumPy files: Stable-Baselines3's `evaluations.npz`, and one seed's curve as `.npy`."""

import io
import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from bakeoff.readers.files import MAX_BYTES, read_bytes, too_large
from bakeoff.readers.training.columns import Absent
from bakeoff.readers.training.finding import EVALUATIONS
from bakeoff.readers.training.reading import Reading
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import LARGEST
from bakeoff.records.training import TrainingRun
from bakeoff.stats.intervals import Floats

MAX_POINTS = 5_000_000


def read_evaluations(run: TrainingRun, path: Path, reading: Reading) -> None:
    metric = reading.options.metric or "results"
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
            if path.name == EVALUATIONS and not {"timesteps", "results"} <= members.keys():
                raise InputError(f"{path}: lacks timesteps or results. Copy it again.")
            if not {"timesteps", metric} <= members.keys():
                raise Absent(path, reading.options.metric, members.keys() - {"timesteps"})
            wanted = members["timesteps"], members[metric]
            if sum(member.file_size for member in wanted) > MAX_BYTES:
                raise too_large(path)
            steps, results = (_array(archive.open(m).read(m.file_size), path) for m in wanted)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path}: is not a whole .npz file ({error}). Copy it again.") from None
    if steps.ndim != 1 or results.shape[:1] != steps.shape or (len(steps) and not results.size):
        raise InputError(f"{path}: has {steps.size:,} timesteps but {metric} of {results.shape}.")
    if not (abs(steps) < LARGEST).all() or (np.diff(steps) < 0).any():
        raise InputError(f"{path}: its timesteps are out of order.")
    run.source, run.metric = EVALUATIONS, metric
    with np.errstate(all="ignore"):
        means = results.mean(axis=tuple(range(1, results.ndim)))
    reading.set_curve(run, list(map(int, steps)), means.tolist(), path)
    if path.name == EVALUATIONS and (model := path.with_name("best_model.zip")).is_file():
        run.best_checkpoint, run.best_checkpoint_metric = str(model), "max results"


def read_curve(run: TrainingRun, path: Path, reading: Reading) -> None:
    if reading.options.metric:
        raise Absent(path, reading.options.metric)
    values = _array(read_bytes(path), path)
    if values.size not in values.shape[:1]:
        raise InputError(
            f"{path}: has shape {values.shape}, which could be seeds, steps or episodes. "
            "Save one curve for each seed."
        )
    run.source, run.metric = "npy", "return"
    size = reading.options.step_size
    if not size:
        reading.remark("Steps count evaluations (pass --step-size to scale them)", run.run_id)
    reading.set_curve(
        run, range(0, values.size * (size or 1), size or 1), values.ravel().tolist(), path
    )


def _array(data: bytes, path: Path) -> Floats:
    """Not `np.load`, which allocates whatever the header claims before it reads."""
    file = io.BytesIO(data)
    try:
        is_first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        if dtype.kind not in "fiub":
            held = "pickled objects, which are never loaded" if dtype.hasobject else dtype
            raise InputError(f"{path}: holds {held}. Save a rectangular array of numbers.")
        if math.prod(shape) > MAX_POINTS:
            raise InputError(f"{path}: holds more than {MAX_POINTS:,} values. Thin them out.")
        values = np.frombuffer(data, dtype, math.prod(shape), file.tell())
        with np.errstate(all="ignore"):
            return values.reshape(shape, order="F" if is_fortran else "C").astype(np.float64)
    except InputError:
        raise
    except (ValueError, TypeError, SyntaxError, TokenError, OverflowError, RecursionError):
        raise InputError(f"{path}: is not a whole NumPy array. Copy it again.") from None
