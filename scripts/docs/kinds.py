"""The table of docs/reference/kinds.md and the chart's grants, from diagnosis/kinds/."""

import re
from collections import defaultdict

from diagnosis.kinds import KINDS, RESOURCES
from diagnosis.kinds.pod import BarePod
from scripts import CHECKOUT

PAGE = CHECKOUT / "docs/reference/kinds.md"
GRANTS = CHECKOUT / "deploy/helm/firstfault/kinds.yaml"
HEADER = "| kind | limit | what counts | the job fails | checked against |\n|---|---|---|---|---|\n"


def grants() -> str:
    plurals = defaultdict(list)
    for resource in RESOURCES:
        plurals[resource.group].append(resource.plural)
    lines = (f"{group}: [{', '.join(plurals[group])}]\n" for group in sorted(plurals))
    return "# The built-in kinds that RBAC lets firstfault list and watch. `make docs` writes this.\n" + "".join(lines)


def page() -> str:
    in_order = sorted(KINDS, key=lambda kind: kind.resources[0].optional)
    rows = [*(row for kind in in_order for row in kind.rows), *BarePod.rows]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(re.escape(HEADER) + r"(\|.*\n)*", lambda _: HEADER + table, PAGE.read_text())
