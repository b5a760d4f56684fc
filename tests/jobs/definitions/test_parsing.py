import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs import registry
from jobs.definitions.parsing import parse, parse_data
from jobs.errors import Refused

URLS = 'start_urls = ["https://example.com/docs/"]\n'
KEYS = f"{URLS}max_depth = 2\n"
STEP = '[[steps]]\naction = "crawl"\n'


def config_of(text):
    return parse(text, "test").definition.steps[0].config


@pytest.mark.parametrize(
    "text",
    [
        f'[[steps]]\nname = "crawl"\naction = "crawl"\n[steps.config]\n{KEYS}',
        f'[step.crawl]\naction = "crawl"\n{KEYS}',
        f'[step.crawl]\ntype = "crawler"\n{KEYS}',
        "\ufeff" + KEYS.replace("\n", "\r\n"),
    ],
)
def test_every_dialect_means_the_same(text):
    parsed = parse(text, "docs")

    assert parsed.definition == parse(KEYS, "docs").definition
    assert parsed.warnings == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("My docs (v2)", "My-docs-v2"),
        ("cafe\u0301", "café"),
        ("समाचार", "समाचार"),
        ("文档", "文档"),
    ],
)
def test_the_id_comes_from_the_name_of_the_file(name, expected):
    assert parse(URLS, name).definition.id == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('start_url = ["https://example.com"]', "'start_url'; did you mean 'start_urls'"),
        (f"{URLS}maxDepth = 2", "did you mean 'max_depth'"),
        (f'{URLS}shedule = "0 3 * * *"', "did you mean 'schedule'"),
        (f'{URLS}nmae = "x"', "did you mean 'name'"),
        ('[[stesp]]\naction = "scan"', "did you mean 'steps'"),
        (f'{STEP}on_eror = "fail"', "step 1: unknown key 'on_eror'; did you mean 'on_error'"),
        ('[[steps]]\nacton = "scan"', "did you mean 'action'"),
        ('[[steps]]\naction = "sumarize"', "did you mean 'summarize'"),
        (f"{URLS}[error_tolerance]\nmax_child_failure = 1", "did you mean 'max_child_failures'"),
        ('[step.a]\ntype = "agent"\n[step.b]\ntype = "email"', "unknown action 'agent', 'email'"),
        (f'{STEP}[steps.config]\n{URLS}depends = "a"', "'depends' belongs to the step"),
        (f"{URLS}{STEP}", "'start_urls' belongs in a step's config"),
        (f"{STEP}max_depth = 1\n[steps.config]\nmax_depth = 2", "'max_depth' is given both"),
        (f"{STEP}{STEP}", "two steps are named 'crawl'"),
        (f'{STEP}depends = "crawls"', "unknown step 'crawls'; did you mean 'crawl'"),
        (f'{STEP}name = "a"\ndepends = "b"\n{STEP}name = "b"\ndepends = "a"', "cycle: a, b"),
        ('[[steps]]\naction = "scan"\nfrom_step = "crawl"', "no earlier step is named 'crawl'"),
        ('[steps]\naction = "scan"', "double brackets"),
        ('type = "places"\nsearch_query = "cafes"', "nothing to run"),
        ("", "nothing to run"),
        (f"{URLS}max_depth = \n", "line 2"),
        (f'{URLS}tags = ["cut', "line 2"),
        (f"{URLS}max_depth =\u00a02", "(at line 2, column 12): found a no-break space"),
        (f'{URLS}max_pages = "many"', "max_pages: Input should be a valid integer"),
        (f'{URLS}include_patterns = ["("]', "include_patterns[0]: '(' is not a regular expression"),
        (f'{URLS}exclude_patterns = "/a.html, /b.html"', "exclude_patterns: a comma here is"),
        (f'{URLS}include_patterns = "/a,/b"', "write a list"),
        (f'{URLS}exclude_patterns = ["/a, /b"]', "looks like several patterns"),
        (f'{URLS}exclude_patterns = "/a\\n/b"', "looks like several patterns"),
        ('start_urls = "https://a.test/x, https://a.test/y"', "start_urls[0]: this looks like"),
        ('start_urls = ["https://a.test/x,https://a.test/y"]', "several URLs"),
        ('start_urls = "https://a.test/x\\nhttps://a.test/y"', "several URLs"),
        ('start_urls = "https://a.test/x,%20https://a.test/y"', "several URLs"),
        ('start_urls = "a.test/x, b.test/y"', "several URLs"),
        (f'{URLS}auth_id = "{{wiki}}"', "auth_id: give the name of a secret, without braces"),
        (f'{URLS}schedule = "0 0 31 2 *"', "schedule: '0 0 31 2 *' can never run"),
        (f"{URLS}timeout = 30", "timeout: 30 is not a duration"),
        (f'{URLS}id = "../x"', "id: use only letters"),
        (f'{URLS}description = "\\u0000"', "description: the text holds a NUL"),
        (f"{URLS}[config]\nx = nan", "config.x: a number must be finite"),
        (f"{URLS}max_pages = {'9' * 30}", "max_pages: the number is too large"),
        (f"x = {'[' * 30}{']' * 30}", "nest at most"),
        (f"x = {'[' * 5000}{']' * 5000}", "nest"),
        ("#" * 1_000_001, "at most 1,000,000"),
        (URLS + "".join(f"k{n} = 1\n" for n in range(300)), "at most 200 keys"),
        (STEP * 101, "1 to 100 steps"),
        ('start_urls = "{config.site}"', "{config.site} names nothing in [config]"),
        (f"tags = {['{config.x}'] * 99}\n[config]\nx = '{'x' * 20_000}'", "may fill in at most"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_is_refused_by_name(text, message):
    with pytest.raises(Refused) as refusal:
        parse(text, "test")

    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{URLS}rate_limit = 2", "rate_limit = 2 is in milliseconds"),
        (f"{URLS}download_images = true", "'download_images' is not a key"),
        (f'{URLS}url_patterns = ["*"]', "'url_patterns' is not a key"),
        (f'{URLS}[meta]\nauthor = "x"', "'meta' is not a key"),
        (f'{STEP}{URLS}condition = "x"', "'condition' is not a key"),
        ('source_type = "web"\n[[steps]]\naction = "scan"', "no step uses 'source_type'"),
        (f'{URLS}description = "of {{config.x}}"', "{config.x} stays as written"),
    ],
)
def test_what_has_no_effect_is_reported(text, message):
    [warning] = parse(text, "test").warnings

    assert message in warning


def test_config_values_keep_their_type_and_regexes_their_braces():
    config = config_of(
        'start_urls = "{config.site.urls}"\nmax_depth = "{config.depth}"\n'
        "include_patterns = ['\\d{2}', '{config.word}']\n"
        '[config]\ndepth = 3\nword = "guide"\nsite.urls = ["https://example.com/"]'
    )

    assert (config["start_urls"], config["max_depth"]) == (["https://example.com/"], 3)
    assert config["include_patterns"] == ["\\d{2}", "guide"]


def test_a_comma_with_one_meaning_is_understood():
    url = "https://a.test/web/1,2/https://b.test/Paris,%20Texas?next=https://c.test/"
    config = config_of(
        f'start_urls = "{url}"\nallowed_hosts = "b.test, c.test"\n'
        "include_patterns = '/\\d{2,4}/[^, ]+'\nexclude_patterns = ['/a,b']"
    )

    assert (config["start_urls"], config["allowed_hosts"]) == ([url], ["b.test", "c.test"])
    assert config["include_patterns"] == ["/\\d{2,4}/[^, ]+"]
    assert config["exclude_patterns"] == ["/a,b"]


def test_keys_at_the_top_reach_the_steps_that_use_them():
    config = config_of(f'source_type = "jira"\nbase_url = "https://example.com"\n{STEP}')

    assert (config["source_type"], config["base_url"]) == ("jira", "https://example.com/")


def test_a_secret_written_out_is_refused_without_being_repeated():
    with pytest.raises(Refused, match="name a secret") as refusal:
        parse('[[steps]]\naction = "places_search"\napi_key = "AIza-private"', "test")

    assert "AIza" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('auth.token = "hunter2"', "token"),
        ('auth.magic = "hunter2"', "magic"),
        ('password = "hunter2"', "password"),
        ("password = 1234", "password"),
        ('cookies = "sid=hunter2"', "cookies"),
        ('cookies = [{name = "sid", value = "hunter2"}]', "cookies.name"),
        ('apiKey = "hunter2"', "apiKey"),
        ('proxy = "http://me:hunter2@proxy.example"', "proxy"),
        ('extra = ["Authorization: Basic hunter2"]', "extra"),
        ('[http_headers]\nAuthorization = "Bearer hunter2"', "http_headers.Authorization"),
        ('[http_headers]\nX-Own = "hunter2"', "http_headers.X-Own"),
        ('[login]\nuser = "me"\npass = "hunter2"', "login.pass"),
        ('[config]\nwiki_token = "hunter2"', "wiki_token"),
    ],
)
@pytest.mark.parametrize("head", [URLS, STEP + URLS])
def test_a_credential_under_any_other_key_is_refused_without_being_repeated(head, text, key):
    with pytest.raises(Refused, match=f"'{key}'.*bearer") as refusal:
        parse(head + text, "test")

    assert "hunter2" not in str(refusal.value)


def test_what_only_resembles_a_credential_loads():
    config = config_of(
        f'{URLS}auth = "{{config.auth}}"\nmax_tokens = 5\nuse_cookies = true\nbypass = "x"\n'
        '[config]\nproject_key = "ENG"\nauth = {username = "me", password = "{wiki}"}'
    )

    assert config["auth"]["password"] == "{wiki}"


@pytest.mark.parametrize(
    ("text", "lack"),
    [
        ("max_depth = 2", "start_urls"),
        ('[[steps]]\naction = "places_search"', "search_query"),
        (
            '[step.a]\ntype = "places_search"\nsearch_query = "x"\nsearch_type = "nearby_search"',
            "latitude",
        ),
    ],
)
def test_an_incomplete_definition_loads_and_says_what_it_lacks(engine, text, lack):
    [warning] = parse(text, "test").warnings
    job = engine.run(text)

    assert lack in warning
    assert job.status == "failed"
    assert lack in job.error


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@settings(max_examples=300)
@given(st.data())
def test_any_value_of_any_key_is_understood_or_refused(data):
    from jobs import actions
    from jobs.definitions.schema import Definition, Step

    action = data.draw(st.sampled_from(sorted(registry.actions)))
    step = {"action": action, "config": {}}
    definition = {"id": "test", "steps": [step]}
    model = actions.get(action).config_model
    tables = [(definition, Definition), (step, Step), (step["config"], model)]
    table, keys = data.draw(st.sampled_from(tables))
    table[data.draw(st.sampled_from(sorted(keys.model_fields)))] = data.draw(VALUES)
    try:
        spec = parse_data(definition).definition
    except Refused:
        return

    # What was stored must validate again when its job starts.
    assert Definition.model_validate(spec.as_json()).named_origins() == spec.named_origins()


@pytest.mark.parametrize(
    "text",
    [
        "include_patterns = ['''(?ix) /docs/\n | /api/''']",
        '[config]\ntable_headers = ["Name"]',
        '[headers]\nAccept-Language = "de"',
    ],
)
def test_what_only_looks_like_a_slip_loads(text):
    assert parse(f'start_urls = "http://a.test/"\n{text}', "d").definition.id == "d"
