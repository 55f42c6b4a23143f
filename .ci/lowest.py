"""Print pip constraints that pin what users install to the lowest versions that are declared."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for group in (project["dependencies"], extras["web"], extras["postgres"], extras["cluster"]):
    for requirement in group:
        print(re.sub(r"(\[.*\])?>=", "==", requirement))
