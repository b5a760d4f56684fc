"""Firecrawl's v2 API, so that its SDKs work with only `api_url` changed."""
