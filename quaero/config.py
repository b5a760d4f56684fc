"""The operator's settings: `quaero.toml` in the data folder, overridden by variables."""

import ipaddress
import os
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import tomli
from ada_url import URL
from platformdirs import user_data_path
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.functional_validators import field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from pydantic_settings.sources import PydanticBaseSettingsSource as Source

from jobs.errors import Refused
from jobs.utils.values import Duration, describe, split_commas

CommaList = Annotated[list[str], NoDecode, BeforeValidator(split_commas)]


def _also(*variables: str, default: Any = "") -> Any:
    """A setting that is also read from variables without our prefix."""
    return Field(default, validation_alias=AliasChoices(*variables))


def _is_http_url(url: str) -> bool:
    return url.lower().startswith(("http://", "https://")) and URL.can_parse(url)


class Queue(BaseModel, extra="forbid"):
    concurrency: int = Field(5, ge=1, le=64)
    poll_interval: Duration = Field(timedelta(seconds=1), gt=timedelta(0))
    visibility_timeout: Duration = Field(timedelta(minutes=5), ge=timedelta(seconds=1))
    max_receive: int = Field(3, ge=1)
    queue_name: str = Field("quaero_jobs", min_length=1, max_length=100)


class Llm(BaseModel, extra="forbid"):
    base_url: str = ""
    model: str = ""
    embedding_model: str = ""
    api_key: str = Field("", repr=False)

    @model_validator(mode="after")
    def _has_a_server(self) -> "Llm":
        if self.embedding_model and not self.base_url:
            raise ValueError("embedding_model needs a base_url")
        return self


class Places(BaseModel, extra="forbid"):
    api_key: str = Field("", repr=False)
    google_url: str = "https://places.googleapis.com"
    overpass_url: str = "https://overpass-api.de/api/interpreter"
    geocoder_url: str = ""


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="QUAERO_",
        env_nested_delimiter="_",
        env_nested_max_split=1,
        env_ignore_empty=True,
        populate_by_name=True,
    )

    database_url: str = Field("", repr=False)
    secret_key: str = Field("", repr=False)
    public_url: str = ""
    definitions_dir: Path = Path("job_definitions")
    private_networks: CommaList = []
    apps: CommaList = []
    contact: str = ""
    browser: str = ""
    proxy: str = Field("", repr=False)
    no_proxy: str = ""
    ca_bundle: str = _also("QUAERO_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE")
    queue: Queue = Queue()
    llm: Llm = Llm()
    places: Places = Places()
    redis_events_enabled: bool = _also("REDIS_EVENTS_ENABLED", default=False)
    redis_url: str = _also("REDIS_URL")
    source_manager_url: str = _also("SOURCE_MANAGER_URL")
    source_manager_token: str = _also("SOURCE_MANAGER_TOKEN")

    @field_validator("private_networks")
    @classmethod
    def _check_networks(cls, networks: list[str]) -> list[str]:
        return [str(ipaddress.ip_network(network, strict=False)) for network in networks]

    @field_validator("public_url")
    @classmethod
    def _origin_alone(cls, url: str) -> str:
        if url and not (_is_http_url(url) and URL(url).pathname == "/"):
            raise ValueError('write it like "https://example.com:9000", with no path')
        return URL(url).origin if url else ""

    @field_validator("contact")
    @classmethod
    def _fits_a_header(cls, contact: str) -> str:
        if not (contact.isascii() and contact.isprintable()) or set(contact) & set("()"):
            raise ValueError("give a URL or an email address, in ASCII and with no brackets")
        return contact.strip()

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, proxy: str) -> str:
        url = proxy if "://" in proxy else f"http://{proxy}"
        if proxy and not _is_http_url(url):
            raise ValueError('write it like "http://proxy.example:3128", with a port up to 65535')
        return proxy

    @field_validator("definitions_dir")
    @classmethod
    def _inside_data_dir(cls, path: Path) -> Path:
        return data_dir() / path.expanduser()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: Source,
        env_settings: Source,
        dotenv_settings: Source,
        file_secret_settings: Source,
    ) -> tuple[Source, ...]:
        return env_settings, init_settings

    @property
    def public_host(self) -> str:
        """`example.com:8443`, as browsers send it."""
        return URL(self.public_url).host if self.public_url else ""

    @property
    def service_urls(self) -> list[str]:
        """The services that the operator named, which may be private and may receive secrets."""
        places = self.places
        urls = [places.google_url, places.overpass_url, places.geocoder_url]
        return [url for url in (*urls, self.llm.base_url, self.source_manager_url) if url]


def data_dir() -> Path:
    chosen = os.environ.get("QUAERO_DATA_DIR")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("quaero")


def load() -> Config:
    path = data_dir() / "quaero.toml"
    try:
        return Config(**(tomli.loads(path.read_text("utf-8-sig")) if path.is_file() else {}))
    except ValidationError as error:
        raise Refused(f"Bad setting in {path} or the environment: {_explain(error)}") from None
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot read {path}: {error}") from None


def _explain(error: ValidationError) -> str:
    from jobs.definitions.options import suggestion

    known = list(Config.model_fields)
    for table, field in Config.model_fields.items():
        known += [f"{table}.{key}" for key in getattr(field.annotation, "model_fields", ())]
    for problem in error.errors():
        if problem["type"] == "extra_forbidden":
            key = ".".join(map(str, problem["loc"]))
            misplaced = [name for name in known if name.split(".")[-1] == problem["loc"][-1]]
            hint = f"; did you mean {misplaced[0]!r}?" if misplaced else suggestion(key, known)
            return f"unknown key {key!r}{hint}"
    return describe(error)
