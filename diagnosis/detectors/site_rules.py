"""Names the site file's rule in the verdict, when that rule recognised the error."""

from msgspec.structs import replace

from diagnosis.arguments import Argument, note
from diagnosis.incidents.evidence import Choice
from diagnosis.signals import step
from diagnosis.site import PREFIX, SiteCondition
from diagnosis.stages import ASSESSMENTS


@ASSESSMENTS.rule("known-to-the-site")
def known_to_the_site(choice: Choice) -> Argument | None:
    """If a rule in the site file recognised the error or the node's report, the explanation names that rule."""
    rule = choice.winner.signal.site_rule
    if rule is None:
        return None
    what = "node's report" if isinstance(rule, SiteCondition) else "error"
    return note(replace(step("spec", f"This site's rule {rule.id} knows the {what}."), rule=PREFIX + rule.id))
