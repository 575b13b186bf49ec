"""A client that was written against a release's OpenAPI schema still works."""

import copy
import functools
import json

import pytest
import yaml

from scripts import CHECKOUT, RELEASED
from tests.support.openapi import breaking_changes

JOBS, DOCUMENTS = "/api/v1/jobs/", "/api/v1/jobs/{uid}/documents/"


@functools.cache
def load(path):
    return yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def test_todays_schema_breaks_no_client_of_a_release(release):
    assert breaking_changes(load(release / "openapi.yaml"), load(CHECKOUT / "docs/openapi.yaml")) == []


def parameters(schema):
    return schema["paths"][JOBS]["get"]["parameters"]


def limit(schema):
    return next(parameter for parameter in parameters(schema) if parameter["name"] == "limit")


def retries(schema):
    return schema["components"]["schemas"]["Retries"]


def blames(schema):
    return retries(schema)["properties"]["by_blame"]["propertyNames"]["enum"]


def changes_after(change):
    old = load(RELEASED / "0.1/openapi.yaml")
    change(new := copy.deepcopy(old))
    return breaking_changes(old, new)


BREAKS = {
    f"GET {JOBS}: removed": lambda s: s["paths"].pop(JOBS),
    f"POST {DOCUMENTS}: removed": lambda s: s["paths"][DOCUMENTS].pop("post"),
    "operationId changed": lambda s: s["paths"][JOBS]["get"].update(operationId="jobs"),
    "200: removed": lambda s: s["paths"][JOBS]["get"]["responses"].pop("200"),
    "application/json: removed": lambda s: s["paths"][JOBS]["get"]["responses"]["200"]["content"].clear(),
    "query limit: removed": lambda s: parameters(s).remove(limit(s)),
    "query limit: now required": lambda s: limit(s).update(required=True),
    "query team: now required": lambda s: parameters(s).append({"in": "query", "name": "team", "required": True}),
    "body: now required": lambda s: s["paths"][JOBS]["get"].update(requestBody={"required": True}),
    "limit: type changed from integer to boolean": lambda s: limit(s)["schema"].update(type="boolean"),
    "limit: stricter maximum": lambda s: limit(s)["schema"].update(maximum=100),
    "limit: stricter minimum": lambda s: limit(s)["schema"].update(minimum=2),
    ".counted: removed": lambda s: retries(s)["properties"].pop("counted"),
    ".counted: may now be absent": lambda s: retries(s)["required"].remove("counted"),
    "from integer to string": lambda s: retries(s)["properties"]["counted"].update(type="string"),
    "from integer to integer or null": lambda s: retries(s)["properties"]["counted"].update(type=["integer", "null"]),
    ".rule: format changed": lambda s: retries(s)["properties"]["rule"].update(format="uri"),
    "value open removed": lambda s: blames(s).remove("open"),
    ".budgets[].name: removed": lambda s: s["components"]["schemas"]["Budget"]["properties"].pop("name"),
}
ADDITIONS = {
    "route": lambda s: s["paths"].update({"/api/v1/new/": s["paths"][JOBS]}),
    "optional parameter": lambda s: parameters(s).append({"in": "query", "name": "team"}),
    "higher limit": lambda s: limit(s)["schema"].update(maximum=500),
    "field": lambda s: retries(s)["properties"].update(new={"type": "string"}),
    "value": lambda s: blames(s).append("outside"),
}


@pytest.mark.parametrize("expected", BREAKS)
def test_the_check_finds_a_break(expected):
    [found] = changes_after(BREAKS[expected])
    assert found.endswith(expected)


@pytest.mark.parametrize("addition", ADDITIONS)
def test_the_check_allows_an_addition(addition):
    assert changes_after(ADDITIONS[addition]) == []


def test_the_check_finds_a_renamed_class_and_a_newly_required_field_of_a_body():
    old = load(CHECKOUT / "docs/openapi.yaml")
    new = json.loads(json.dumps(old).replace("NewNote", "NoteBody"))
    new["components"]["schemas"]["NewCorrection"]["required"].append("note")
    assert breaking_changes(old, new) == [
        "class NewNote: removed",
        "POST /api/v1/jobs/{uid}/corrections/ body.note: now required",
    ]
