import json

import pytest
import yaml

from crawler.extract import Unreadable
from tests.support.files import read

SPEC = """
# The harbour's API.
info: {title: Berths, version: "1.10"}
openapi: 3.1.0
paths:
  /berths/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    put:
      summary: Book a berth
      description: "# Rules\\nPay *first*."
      parameters:
        - {name: flag, in: query, schema: {type: string, enum: ["NO", SE], default: SE}}
      requestBody:
        content: &berth
          application/json: {schema: {$ref: "#/components/schemas/Berth"}}
      responses:
        "200": {description: Booked, content: *berth}
        "404": {$ref: "errors.yaml#/Missing"}
components:
  parameters:
    id: {name: id, in: path, required: true, schema: {type: integer, format: int64}}
  schemas:
    Berth:
      required: [size]
      properties:
        size: {type: object, properties: {depth: {type: number, description: In metres | feet}}}
        beside: {type: array, items: {$ref: "#/components/schemas/Berth"}}
"""
FIELDS = """| Field | Type | Required | Description |
| --- | --- | --- | --- |
| size | object | yes |  |
| size.depth | number |  | In metres \\| feet |
| beside | array of Berth |  |  |"""
MARKDOWN = f"""# Berths

Version: 1.10

## PUT /berths/{{id}}

Book a berth

#### Rules
Pay *first*.

### Parameters

| Parameter | In | Type | Required | Description |
| --- | --- | --- | --- | --- |
| id | path | integer (int64) | yes |  |
| flag | query | string |  | One of: NO, SE<br>Default: SE |

### Request body

Content: `application/json`, Berth

{FIELDS}

### Responses

**200**

Booked

Content: `application/json`, Berth

{FIELDS}

**404**

See: errors.yaml#/Missing

## Schemas

### Berth

{FIELDS}"""


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (SPEC, "text/plain"),
        (SPEC.replace('"NO"', "NO").replace('"1.10"', "1.10"), "application/yaml"),
        (json.dumps(yaml.safe_load(SPEC)), "application/json"),
    ],
    ids=["yaml", "unquoted", "json"],
)
def test_a_spec_has_a_section_for_each_operation(body, content_type):
    page = read("spec", body, content_type)
    assert (page.title, page.markdown) == ("Berths", MARKDOWN)


def test_swagger_2_has_its_body_among_its_parameters():
    body = {"name": "boat", "in": "body", "schema": {"properties": {"name": {"type": "string"}}}}
    limit = {"name": "limit", "in": "query", "type": "integer"}
    spec = {"paths": {"/boats": {"post": {"parameters": [limit, body]}}}, "swagger": "2.0"}
    markdown = read("swagger.json", json.dumps(spec)).markdown
    assert "## POST /boats" in markdown and "| limit | query | integer |" in markdown
    assert "| name | string |" in markdown.partition("### Request body")[2]


def test_an_alias_bomb_is_refused():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    with pytest.raises(Unreadable, match="aliases expand"):
        read("a.yaml", f"openapi: 3.0.0\na0: &a0 word\n{levels}")


def test_yaml_that_nests_without_end_is_refused():
    with pytest.raises(Unreadable, match="200 deep"):
        read("a.yaml", "openapi: 3.0.0\npaths: " + "[" * 300 + "]" * 300)


@pytest.mark.parametrize(
    ("html", "spec"),
    [
        (
            "<script>SwaggerUIBundle({url: '/api.json', oauth2RedirectUrl: '/x'})</script>",
            "api.json",
        ),
        ('<redoc spec-url="../api.yaml"></redoc><script src="redoc.js"></script>', "api.yaml"),
        ('<script>Redoc.init("/api.yaml", {})</script>', "api.yaml"),
        ('<script src="./swagger-initializer.js"></script>', "docs/swagger-initializer.js"),
    ],
)
def test_a_viewer_forwards_to_its_spec(html, spec):
    assert read("", f"<html><body><div></div>{html}").refresh_url == f"http://a.test/{spec}"


def test_a_page_with_text_of_its_own_only_links_to_its_spec():
    example = "<pre>SwaggerUIBundle({url: '/example.json'})</pre>"
    page = read("", f"<html><p>Our API.</p>{example}<script>Redoc.init('/api.json')</script>")
    assert (page.refresh_url, page.links) == ("", ["http://a.test/api.json"])


def test_swagger_ui_settings_lead_on():
    script = (
        'SwaggerUIBundle({url: "https://example.com/demo.json", "configUrl" : "swagger-config"})'
    )
    page = read("swagger-initializer.js", script, "text/javascript")
    assert page.refresh_url == "http://a.test/docs/swagger-config"
    config = {"configUrl": "swagger-config", "urls": [{"url": "/v1"}, {"url": "/v2"}]}
    page = read("swagger-config", json.dumps(config), "application/json")
    assert page.links == ["http://a.test/v1", "http://a.test/v2"]
