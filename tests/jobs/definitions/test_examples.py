"""The shipped files, the examples in the docs, and the JSON Schema that describes them."""

import io
import json
import re

import jsonschema_rs
import pytest
import tomli
from django.conf import settings
from django.core.management import call_command

from jobs import registry
from jobs.definitions.parsing import parse
from jobs.errors import Refused

SHIPPED = sorted((settings.ASSETS_DIR / "job_definitions").glob("*.toml"))
EXAMPLES = {path.stem: path.read_text() for path in SHIPPED}
for page in ("definitions", "actions"):
    blocks = re.findall(
        r"```toml\n(.*?)```", (settings.ASSETS_DIR / "docs" / f"{page}.md").read_text(), re.DOTALL
    )
    EXAMPLES |= {
        f"{page}-{n}": b for n, b in enumerate(blocks) if not b.startswith("# quaero.toml")
    }


@pytest.fixture(scope="module")
def validator():
    output = io.StringIO()
    call_command("load_definitions", "--schema", stdout=output)
    return jsonschema_rs.validator_for(json.loads(output.getvalue()))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_loads_cleanly_and_fits_the_schema(validator, name):
    assert parse(EXAMPLES[name], name).warnings == []
    validator.validate(tomli.loads(EXAMPLES[name]))


def test_the_shipped_files_cover_the_actions_and_start_nothing():
    definitions = [parse(path.read_text(), path.stem).definition for path in SHIPPED]
    shown = {step.action for definition in definitions for step in definition.steps}

    assert shown == registry.actions.keys() - {"script"}
    assert [d.id for d in definitions if d.schedule or d.auto_start] == []


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ('start_urls = "https://example.com"\ntags = "a, b"\nrate_limit = 500', True),
        ('start_urls = ["https://example.com"]\nrate_limit = "2s"\nsitemaps = false', True),
        ('base_url = "https://example.com"\nmax_depth = "{config.n}"\nconfig.n = 2', True),
        ('[[steps]]\naction = "script"\nconfig.slices = 2', True),
        ('start_urls = ["https://example.com"]\nmax_dept = 2', False),
        ('start_urls = ["https://example.com"]\nconcurrency = 0', False),
        ('[[steps]]\naction = "cleanup"\ndry_run = true', True),
        ('[[steps]]\naction = "cleanup"\ndry_rum = true', False),
        ('name = "Nothing to run"', False),
        ('[[steps]]\naction = "agent"', False),
        ('[[steps]]\naction = "cleanup"\nconfig.status_filter = ["running"]', False),
        ('[[steps]]\naction = "places_search"\nconfig.filters.min_rating = 6', False),
    ],
)
def test_the_schema_and_the_loader_agree(validator, text, valid):
    assert validator.is_valid(tomli.loads(text)) == valid
    if valid:
        parse(text, "test")
    else:
        with pytest.raises(Refused):
            parse(text, "test")
