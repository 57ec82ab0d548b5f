"""Print a pin at the declared lowest version of every library that users install."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [group for name, group in project["optional-dependencies"].items() if name != "dev"]
for group in [project["dependencies"], *extras]:
    print(*(requirement.replace(">=", "==") for requirement in group), sep="\n")
