"""The published document allows later additions. Today's answers are held to it without them."""

from jsonschema import Draft202012Validator


def closed(node):
    """A copy in which objects have only their listed fields, and words only their listed values."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {name: closed(value) for name, value in node.items()}
    if "properties" in copy:
        copy.setdefault("additionalProperties", False)
    if "x-extensible-enum" in copy:
        copy["enum"] = copy["x-extensible-enum"]
    return copy


def resolved(document, node):
    """What `node` refers to, if it is a reference."""
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return document["components"][section][name]


def operations(document):
    return {
        (method.upper(), path): operation
        for path, item in document["paths"].items()
        for method, operation in item.items()
    }


class Checker:
    """Validates answers, and remembers which of the document's claims they have borne out."""

    def __init__(self, document):
        self.document = closed(document)
        self.operations = operations(self.document)
        self.validator = Draft202012Validator(self.document)
        self.answered = set()
        self.seen = set()

    def check(self, method, path, answer):
        responses = self.operations[method, path]["responses"]
        response = resolved(self.document, responses[str(answer.status_code)])
        self.answered.add((method, path, answer.status_code))
        if not answer.content:
            assert "content" not in response
            return
        media_type = answer.headers["content-type"]
        schema = response["content"][media_type]["schema"]
        body = answer.json() if media_type.endswith("json") else answer.text
        self.validator.evolve(schema=schema).validate(body)
        if media_type == "application/problem+json":
            assert body["code"] in response["x-codes"]
        for header in ("Retry-After", "WWW-Authenticate"):
            assert header not in answer.headers or header in response["headers"]
        self.note(schema, body)

    def note(self, schema, value):
        schema = resolved(self.document, schema)
        for choice in schema.get("anyOf", []):
            if self.validator.evolve(schema=choice).is_valid(value):
                self.note(choice, value)
        if isinstance(value, dict):
            for name in value.keys() & schema.get("properties", {}).keys():
                self.seen.add((id(schema), name))
                self.note(schema["properties"][name], value[name])
        elif isinstance(value, list):
            for item in value:
                self.note(schema.get("items", {}), item)
        elif "enum" in schema:
            self.seen.add((id(schema), value))

    def unseen(self):
        """The fields and words of answers' schemas that no answer had."""

        def walk(where, schema):
            for name in [*schema.get("properties", {}), *schema.get("enum", [])]:
                if (id(schema), name) not in self.seen:
                    yield f"{where}.{name}"
            for name, inner in schema.get("properties", {}).items():
                yield from walk(f"{where}.{name}", inner)
            if "items" in schema:
                yield from walk(where, schema["items"])

        return {
            missing
            for name, schema in self.document["components"]["schemas"].items()
            if not name.endswith(("Request", "Op"))
            for missing in walk(name, schema)
        }
