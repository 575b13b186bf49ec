"""Finds the changes between two OpenAPI schemas that would break a client of the older one.

As docs/integrations/api.md promises, an answer may gain fields and a set may gain values.
"""

import math
from functools import reduce
from operator import getitem

UPPER_LIMITS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
LOWER_LIMITS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
# A schema with any other keyword is refused, so that no change can hide behind one.
KEYWORDS = {*UPPER_LIMITS, *LOWER_LIMITS, "type", "enum", "format", "pattern", "items", "required", "properties"}
KEYWORDS |= {"additionalProperties", "propertyNames", "title", "description", "default", "contentEncoding"}


def breaking_changes(old, new):
    """A line for each, such as `GET /api/v1/jobs/ 200.results[].name: removed`."""
    return list(Comparison(old, new).changes())


def resolved(document, node):
    while "$ref" in node:
        node = reduce(getitem, node["$ref"].split("/")[1:], document)
    return node


def alternatives(document, schema):
    """The schema as a list of schemas that have one type each."""
    schema = resolved(document, schema)
    if "anyOf" in schema:
        return [each for option in schema["anyOf"] for each in alternatives(document, option)]
    assert set(schema) <= KEYWORDS, f"Teach this file what {set(schema) - KEYWORDS} means"
    kinds = schema.get("type") or ("string" if all(isinstance(v, str) for v in schema.get("enum", [0])) else "any")
    return [schema | {"type": kind} for kind in (kinds if isinstance(kinds, list) else [kinds])]


class Comparison:
    def __init__(self, old, new):
        self.old, self.new = old, new
        self.seen = set()  # a class that many routes share is reported once, and may contain itself

    def changes(self):
        for name in self.old["components"]["schemas"].keys() - self.new["components"]["schemas"].keys():
            yield f"class {name}: removed"  # generated clients use these names
        for path, operations in self.old["paths"].items():
            for method, old in operations.items():
                if new := self.new["paths"].get(path, {}).get(method):
                    yield from self.operation(f"{method.upper()} {path}", old, new)
                else:
                    yield f"{method.upper()} {path}: removed"

    def operation(self, where, old, new):
        if old["operationId"] != new["operationId"]:
            yield f"{where}: operationId changed"
        yield from self.parameters(where, old, new)
        old_body, new_body = old.get("requestBody", {}), new.get("requestBody", {})
        if new_body.get("required") and not old_body.get("required"):
            yield f"{where} body: now required"
        yield from self.content(f"{where} body", old_body, new_body, is_input=True)
        for status, response in old["responses"].items():
            if status in new["responses"]:
                responses = resolved(self.old, response), resolved(self.new, new["responses"][status])
                yield from self.content(f"{where} {status}", *responses, is_input=False)
            else:
                yield f"{where} {status}: removed"

    def parameters(self, where, *operations):
        old, new = ({f"{p['in']} {p['name']}": p for p in each.get("parameters", [])} for each in operations)
        for name in old | new:
            if name not in new:
                yield f"{where} {name}: removed"
            elif new[name].get("required") and not old.get(name, {}).get("required"):
                yield f"{where} {name}: now required"
            elif name in old:
                yield from self.schema(f"{where} {name}", old[name]["schema"], new[name]["schema"], is_input=True)

    def content(self, where, old, new, is_input):
        for media_type, body in old.get("content", {}).items():
            if new_body := new.get("content", {}).get(media_type):
                yield from self.schema(where, body["schema"], new_body["schema"], is_input)
            else:
                yield f"{where} {media_type}: removed"

    def schema(self, where, old, new, is_input):
        key = id(resolved(self.old, old)), id(resolved(self.new, new)), is_input
        if key in self.seen:
            return
        self.seen.add(key)
        olds, news = alternatives(self.old, old), alternatives(self.new, new)
        old_types, new_types = ({each["type"] for each in side} for side in (olds, news))
        if old_types - new_types if is_input else new_types - old_types:
            yield f"{where}: type changed from {' or '.join(sorted(old_types))} to {' or '.join(sorted(new_types))}"
        for before in olds:
            same_type = [each for each in news if each["type"] == before["type"]]
            for after in [each for each in same_type if each.get("title") == before.get("title")] or same_type:
                yield from self.values(where, before, after, is_input)
                yield from self.members(where, before, after, is_input)

    def values(self, where, old, new, is_input):
        if old.get("format") != new.get("format"):
            yield f"{where}: format changed"
        if "enum" in new:
            yield from (f"{where}: value {value} removed" for value in old.get("enum", []) if value not in new["enum"])
        if is_input:
            tighter = [limit for limit in UPPER_LIMITS if new.get(limit, math.inf) < old.get(limit, math.inf)]
            tighter += [limit for limit in LOWER_LIMITS if new.get(limit, -math.inf) > old.get(limit, -math.inf)]
            tighter += ["pattern"] if new.get("pattern") not in (None, old.get("pattern")) else []
            tighter += ["enum"] if "enum" in new and "enum" not in old else []
            yield from (f"{where}: stricter {limit}" for limit in tighter)

    def members(self, where, old, new, is_input):
        old_fields, new_fields = old.get("properties", {}), new.get("properties", {})
        for name, field in old_fields.items():
            if name in new_fields:
                yield from self.schema(f"{where}.{name}", field, new_fields[name], is_input)
            else:
                yield f"{where}.{name}: removed"
        was_required, is_required = set(old.get("required", [])), set(new.get("required", []))
        if is_input:
            yield from (f"{where}.{name}: now required" for name in sorted(is_required - was_required))
        else:
            optional = (was_required & set(new_fields)) - is_required
            yield from (f"{where}.{name}: may now be absent" for name in sorted(optional))
        for keyword, mark in (("items", "[]"), ("additionalProperties", ".*"), ("propertyNames", " keys")):
            if isinstance(old.get(keyword), dict) and isinstance(new.get(keyword), dict):
                yield from self.schema(where + mark, old[keyword], new[keyword], is_input)
