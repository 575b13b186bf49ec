"""The files that follow from the kinds. `make kinds` writes them, and a test holds them in step."""

import re
from collections import defaultdict
from pathlib import Path

from diagnosis.kinds import KINDS, RESOURCES
from diagnosis.kinds.pod import BarePod

CHECKOUT = Path(__file__).parents[2]
PAGE = CHECKOUT / "docs/reference/kinds.md"
GRANTS = CHECKOUT / "deploy/helm/firstfault/kinds.yaml"
HEADER = "| kind | limit | what counts | the job fails | checked against |\n|---|---|---|---|---|\n"


def grants():
    plurals = defaultdict(list)
    for resource in RESOURCES:
        plurals[resource.group].append(resource.plural)
    lines = (f"{group}: [{', '.join(plurals[group])}]\n" for group in sorted(plurals))
    return "# The built-in kinds that RBAC lets firstfault list and watch. `make kinds` writes this.\n" + "".join(lines)


def page():
    in_order = sorted(KINDS, key=lambda kind: kind.resources[0].optional)
    table = "".join(f"| {' | '.join(row)} |\n" for kind in (*in_order, BarePod) for row in kind.rows)
    return re.sub(re.escape(HEADER) + r"(\|.*\n)*", lambda _: HEADER + table, PAGE.read_text())


def files():
    return {GRANTS: grants(), PAGE: page()}


if __name__ == "__main__":
    for path, content in files().items():
        path.write_text(content)
