"""Finding the Python in an output, and the program that runs it with its tests."""

import ast
import re
import textwrap
import warnings

from bakeoff.records.errors import InputError

# Models also open a fence at the end of a sentence.
_FENCE = re.compile(
    r"(^[ \t]*+|(?=```py))(`{3,}+|~{3,}+)[ \t]*+(\w*+)[^\n`]*+\n(.*?)(?:^\1\2|\2\s*\Z|\Z)",
    re.M | re.S,
)
# A block of the model's own tests may import its solution by a made-up name.
_DEFINES = re.compile(r"^(?:async def|def|class) (?!test(?:_|\b)|Test)", re.M)
_ONLY_IMPORTS = re.compile(r"(?:(?:import|from) .*+\s*+)++")
# An exit code proves nothing, since the code under test could exit before the tests. So the mark is
# printed only after them. That code is no main program, and its demonstrations do not run.
DRIVER = r"""
import os, sys
def main():
    mark, tests, code = sys.stdin.buffer.read().decode().split("\0", 2)
    module = sys.modules["__main__"] = sys.modules["solution"] = type(sys)("solution")
    if "unittest" in tests:
        import unittest
        def run(runner, suite, run=unittest.TextTestRunner.run):  # even with exit=False
            result = run(runner, suite)
            return result if result.wasSuccessful() else sys.exit(1)
        unittest.TextTestRunner.run = run
    try:
        exec(compile(code, "solution.py", "exec"), vars(module))
        module.__name__ = "__main__"
        exec(compile(tests, "tests.py", "exec"), vars(module))
    except BaseException as error:
        import linecache, traceback
        trace = error.__traceback__.tb_next
        files = {frame.f_code.co_filename for frame, _ in traceback.walk_tb(trace)}
        if type(error) is not SystemExit or error.code or "solution.py" in files:
            for name, text in (("solution.py", code), ("tests.py", tests)):
                linecache.cache[name] = (0, None, text.splitlines(True), name)
            traceback.print_exception(type(error), error, trace, file=sys.__stderr__)
            sys.__stdout__.flush()
            os._exit(1)
    os.write(1, mark.encode())
    os._exit(0)
main()
"""


def check_tests(tests: str) -> None:
    """Raise InputError if the tests would give all code the same score."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of their style
            statements = ast.parse(tests, "tests.py").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"its tests are not Python: {error}.") from None
    if not statements:
        raise InputError("its tests are empty, so any code would pass.")
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    defined = [each.name for each in statements if isinstance(each, kinds)]
    run = (node for each in statements if not isinstance(each, kinds) for node in ast.walk(each))
    if defined and not any(isinstance(node, ast.Call | ast.Assert) for node in run):
        raise InputError(
            f"its tests define {defined[-1]} but run nothing, so any code would pass. "
            "End them with a call."
        )


def code_in(output: str) -> str:
    """The fenced Python blocks that define or import something, else the first; or all of it."""
    fences = list(_FENCE.finditer(output))
    if not fences or output.count('"""', 0, fences[0].start()) % 2:  # one inside a docstring
        return output
    blocks = [
        textwrap.dedent(fence[4]) if fence[1] else fence[4]
        for fence in fences
        if fence[3].lower() in ("", "py", "python", "python3")
    ]
    if not any(map(_DEFINES.search, blocks)):
        return blocks[0] if blocks else output
    return "\n".join(b for b in blocks if _DEFINES.search(b) or _ONLY_IMPORTS.fullmatch(b))
