"""Print pip constraints that pin each dependency to the lowest version that it declares."""

import tomllib
from pathlib import Path

for requirement in tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]:
    name, lowest = requirement.split(">=")
    print(f"{name}=={lowest}")
