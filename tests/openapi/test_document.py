"""The document is valid, stays open, and says of requests what the parser does."""

from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator
from strict import operations, resolved

EXAMPLES = {
    "lease": "a",
    "leases": ["a"],
    "holder": "a",
    "token": 1,
    "secret": "a-secret-of-enough-length",
    "name": "a",
    "role": "read",
    "prefixes": [""],
    "set": {"k": 1},
    "queue": "a/",
    "tasks": [{"id": "a"}],
    "error": "a",
    "prefix": "moved/",
    "id": "a",
    "token_floor": 0,
    "position": 0,
    "part": {},
    "writes": [{"lease": "a", "token": 1, "secret": "a-secret-of-enough-length", "set": {"k": 1}}],
}


def inputs(document):
    """Each operation that takes fields: its route, its schema, and its smallest valid request."""
    for (method, path), operation in operations(document).items():
        if path in ("/mcp", "/v1/batch", "/v1/keys/{id}"):
            continue
        if method == "POST":
            body = operation["requestBody"]["content"]["application/json"]
            schema = resolved(document, body["schema"])
        else:
            parameters = operation.get("parameters", [])
            schema = {
                "properties": {each["name"]: each["schema"] for each in parameters},
                "required": [each["name"] for each in parameters if each["required"]],
            }
        (choices,) = schema.get("then", {"anyOf": [{"required": []}]}).values()
        names = schema["required"] + choices[0]["required"]
        yield method, path, schema, {name: EXAMPLES[name] for name in names}


def outside(schema):
    """Values just past each limit of a field's schema."""
    past = {
        "minimum": lambda n: n - 1,
        "maximum": lambda n: n + 1,
        "maxLength": lambda n: "x" * (n + 1),
        "maxItems": lambda n: [str(index) for index in range(n + 1)],
        "maxProperties": lambda n: dict.fromkeys(range(n + 1), 0),
        "enum": lambda _: "none-of-them",
    }
    return [make(schema[rule]) for rule, make in past.items() if rule in schema]


def test_it_is_valid_openapi_3_1(document):
    assert list(OpenAPIV31SpecValidator(document).iter_errors()) == []


def test_a_later_field_or_code_still_fits_the_published_schema(server, document):
    problem = {**server.send("POST", "/v1/check", {}).json(), "code": "later", "hint": 1}
    validator = Draft202012Validator({**document, "$ref": "#/components/schemas/Problem"})
    assert validator.is_valid(problem)


def test_the_required_fields_are_enough(server, document):
    for method, path, _, fields in inputs(document):
        assert server.send(method, path, fields).status_code in (200, 404, 409), path


def test_each_required_field_is_needed(server, document):
    for method, path, _, fields in inputs(document):
        for name in fields:
            rest = {other: value for other, value in fields.items() if other != name}
            assert server.send(method, path, rest).json()["field"] == name, path


def test_a_value_past_a_documented_limit_is_refused(server, document):
    tried = 0
    for method, path, schema, fields in inputs(document):
        for name, field in schema["properties"].items():
            for value in outside(field):
                answer = server.send(method, path, {**fields, name: value})
                assert (answer.status_code, answer.json().get("field")) == (400, name), path
                tried += 1
    assert tried > 50


def test_a_batch_takes_the_documented_operations(server, document):
    schemas = document["components"]["schemas"]
    choices = schemas["BatchRequest"]["properties"]["ops"]["items"]["anyOf"]
    ops = [resolved(document, choice)["properties"]["op"]["enum"][0] for choice in choices]
    (result,) = server.send("POST", "/v1/batch", {"ops": [{"op": "?"}]}).json()["results"]
    assert f"one of: {', '.join(ops)}." in result["body"]["detail"]
