"""What pyproject.toml declares, in the forms that pip takes.

declared.py extras    the names of all extras, with commas
declared.py lowest    constraints that hold each requirement of a user at its lower bound
"""

import re
import sys
import tomllib
from pathlib import Path
from typing import Any

OUR_TOOLS = ("test", "dev")


def extras(project: dict[str, Any]) -> str:
    return ",".join(project["optional-dependencies"])


def lowest(project: dict[str, Any]) -> str:
    groups = [group for name, group in project["optional-dependencies"].items() if name not in OUR_TOOLS]
    return "\n".join(
        pinned(requirement) for group in [project["dependencies"], *groups] for requirement in group
    )


def pinned(requirement: str) -> str:
    if not (found := re.fullmatch(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)):
        sys.exit(
            f"pyproject.toml: write {requirement} as NAME>=VERSION, so that its lowest version is tested"
        )
    return "==".join(found.groups())


if __name__ == "__main__":
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    print({"extras": extras, "lowest": lowest}[sys.argv[1]](settings["project"]))
