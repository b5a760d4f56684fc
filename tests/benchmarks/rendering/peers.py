"""Runs in the peers' own environment: `peers.py NAME SELECTOR URL...` prints each page's text.

They are given the URLs, as neither follows hash routes by itself. Both have four pages open.
"""

import asyncio
import json
import shutil
import sys

TABS = 4
BROWSER = shutil.which("chromium-headless-shell")


async def crawl4ai(selector, urls):
    from crawl4ai import AsyncWebCrawler, BrowserConfig, CacheMode, CrawlerRunConfig
    from playwright.async_api import BrowserType

    # It has no setting for the browser's path.
    launch = BrowserType.launch
    BrowserType.launch = lambda self, **options: launch(
        self, **options | {"executable_path": BROWSER, "channel": None}
    )
    waiting = {"wait_for": f"css:{selector}"} if selector else {"wait_until": "networkidle"}

    async def work(crawler, tab):
        session = str(tab) if selector else None  # A session keeps its tab, which is cheaper.
        config = CrawlerRunConfig(
            cache_mode=CacheMode.BYPASS, verbose=False, session_id=session, **waiting
        )
        for number, url in enumerate(urls[tab::TABS]):
            if session:  # Without a new query, a hash route would give the last page's text.
                url = url.replace("#", f"?{number}#")
            print(json.dumps(str((await crawler.arun(url, config)).markdown)))

    async with AsyncWebCrawler(config=BrowserConfig(verbose=False)) as crawler:
        await asyncio.gather(*(work(crawler, tab) for tab in range(TABS)))


def scrapy_playwright(urls):
    import scrapy
    from scrapy.crawler import CrawlerProcess

    class Spider(scrapy.Spider):
        name = "rendering"

        async def start(self):
            meta = {
                "playwright": True,
                "playwright_page_goto_kwargs": {"wait_until": "networkidle"},
            }
            for url in urls:
                yield scrapy.Request(url, meta=meta, dont_filter=True)

        def parse(self, response):
            print(json.dumps(" ".join(response.xpath("//body//text()").getall())))

    handler = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
    process = CrawlerProcess(
        {
            "DOWNLOAD_HANDLERS": {"http": handler, "https": handler},
            "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": BROWSER},
            "CONCURRENT_REQUESTS": TABS,
            "LOG_LEVEL": "ERROR",
            "TELNETCONSOLE_ENABLED": False,
        }
    )
    process.crawl(Spider)
    process.start()


if __name__ == "__main__":
    name, selector, *urls = sys.argv[1:]
    if name == "scrapy-playwright":
        scrapy_playwright(urls)
    else:
        asyncio.run(crawl4ai(selector, urls))
