"""The official client, over both transports."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api
from tests.support.documents import write
from tests.support.installs import MANAGE
from tests.support.sites import page
from tests.support.waiting import wait_until

READING = ["search", "read", "sites", "changes"]
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


def run(session):
    """In a thread, as Playwright may have an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, session).result()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_over_http(live_server, transactional_db, mode):
    import httpx2
    from mcp import Client, MCPError
    from mcp.client.streamable_http import streamable_http_client

    write("hare", "A red hare.", definition="manual")
    write("pay", "A red payslip.", definition="hr")
    headers = {"Authorization": f"Bearer {Api(definitions=['manual']).token}"}

    async def session():
        async with (
            httpx2.AsyncClient(headers=headers) as http,
            Client(
                streamable_http_client(f"{live_server.url}/mcp", http_client=http), mode=mode
            ) as client,
        ):
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools if tool.annotations.read_only_hint] == READING
            found = await client.call_tool("search", {"query": "red", "tag": None})
            assert "1 of 1" in found.content[0].text and "hare" in found.content[0].text
            wrong = await client.call_tool("search", {"q": "red"})
            assert wrong.is_error and "search takes query" in wrong.content[0].text
            with pytest.raises(MCPError, match="No tool is named 'crawl'"):
                await client.call_tool("crawl", {"url": "http://127.0.0.1:9/"})

    run(session())


def test_over_standard_input_with_no_server_running(install, site):
    from mcp import Client, StdioServerParameters

    server = site({"/": page("Otters", text="Otters hold hands.")})
    install.define("otters", f'start_urls = ["{server.url}/"]\nrate_limit = 0')
    install.run("load_definitions")

    async def session():
        arguments = [str(MANAGE), "mcp", "--allow-crawl"]
        program = StdioServerParameters(command=sys.executable, args=arguments, env=install.env)
        async with Client(program) as client:

            async def ask(tool, **arguments):
                return (await client.call_tool(tool, arguments)).content[0].text

            assert (await ask("crawl", url=server.url)).startswith("Job 1 (otters) pending")
            wait_until(lambda: install.query("SELECT finished_at FROM jobs_job WHERE id = 1")[0][0])
            assert "completed: 1 added" in await ask("job", id=1)
            assert "Otters hold hands." in await ask("search", query="otter")

    run(session())


@pytest.mark.parametrize(
    ("viewer", "names"), [(True, READING), (False, [*READING, "crawl", "job"])]
)
def test_only_a_token_that_may_change_things_is_offered_a_crawl(db, viewer, names):
    tools = Api(viewer=viewer).post("/mcp", LIST, headers=ACCEPT).json()["result"]["tools"]
    assert [tool["name"] for tool in tools] == names


def test_who_may_call_over_http(api, admin_client):
    for origin, status in [("http://testserver", 200), ("http://other.test", 403), ("null", 403)]:
        assert api.post("/mcp", LIST, headers=ACCEPT | {"Origin": origin}).status_code == status
    assert admin_client.post("/mcp", LIST, "application/json", headers=ACCEPT).status_code == 401
    assert api.get("/mcp").status_code == 405
    assert api.post("/mcp", "{", headers=ACCEPT).json()["error"]["code"] == -32700
