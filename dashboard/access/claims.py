"""Finds a person's groups among the claims that single sign-on gives."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.conf import settings

from history.models import storable


class Groups(NamedTuple):
    names: list[str]
    problem: str = ""  # why `names` is empty, for an administrator
    withheld: bool = False  # the provider says that the person has groups, but does not list them


def groups(claims: Mapping[str, Any]) -> Groups:
    name = settings.OIDC_GROUPS_CLAIM
    value = _find(claims, name)
    if value is None and _is_overage(claims, name):
        problem = (
            "The provider sent a pointer in place of the groups, as Entra ID does for someone in too many groups. "
            "Have it send only the groups that are assigned to this application, or use app roles and set "
            "FIRSTFAULT_OIDC_GROUPS_CLAIM to “roles”."
        )
        return Groups([], problem, withheld=True)
    if value is None:
        sent = storable(", ".join(sorted(claims)))[:500]
        return Groups([], f"The provider sent no claim “{name}” (FIRSTFAULT_OIDC_GROUPS_CLAIM). It sent: {sent}.")
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str | int) for each in names):
        return Groups([], f"The claim “{name}” (FIRSTFAULT_OIDC_GROUPS_CLAIM) is not a list of names.")
    return Groups([storable(str(each)) for each in names if each != ""])


def _find(claims: Any, path: str) -> Any:
    """Looks up a claim. A dot may lead into a nested claim, or be part of a name like `https://example.com/groups`."""
    if not isinstance(claims, Mapping):
        return None
    if path in claims:
        return claims[path]
    nested = (_find(claims[key], path.removeprefix(f"{key}.")) for key in claims if path.startswith(f"{key}."))
    return next((value for value in nested if value is not None), None)


def _is_overage(claims: Mapping[str, Any], name: str) -> bool:
    """Whether the provider left the groups out because there are too many, which Entra ID calls an overage."""
    is_held_elsewhere = _find(claims.get("_claim_names"), name) is not None
    return is_held_elsewhere or (name == "groups" and bool(claims.get("hasgroups")))
