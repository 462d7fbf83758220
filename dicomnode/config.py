"""The node's settings, as docs/configuration.md lists them."""

import ipaddress
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from dicomnode.config_errors import explain_syntax, explain_values
from dicomnode.errors import DicomnodeError
from dicomnode.reports.options import ReportOptions

LOOPBACK = "127.0.0.1"
MIN_TOKEN_LENGTH = 20


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _ae_title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title):
        raise ValueError("use 1 to 16 plain ASCII characters, with no backslash")
    return title


def _host(host: str) -> str:
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        # A name of digits alone is a mistyped address, which the resolver would read as some other one.
        if re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", host, re.ASCII) and not re.fullmatch(r"[\d.]+", host):
            return host
        raise ValueError('give an IP address or a host name alone, such as "10.0.0.5", with no port') from None


def _named(path: Any) -> Any:
    if isinstance(path, str) and not path.strip():
        raise ValueError("name a file or folder, or remove the key")
    return path


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


def _token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", token.get_secret_value()):
        raise ValueError("use ASCII characters with no space")
    return token


def _strong(token: SecretStr) -> SecretStr:
    if len(token.get_secret_value()) < MIN_TOKEN_LENGTH:
        raise ValueError(f"use at least {MIN_TOKEN_LENGTH} characters, such as the output of `openssl rand -hex 24`")
    return token


def _device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name.lower()):
        raise ValueError('use "auto", "cpu", "cuda" or "cuda:N"')
    return name.lower()


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query or " " in url:
        raise ValueError('give the root of the service, such as "https://pacs.example.org/dicom-web"')
    if parts.username:
        raise ValueError("take the credentials out of the address, and set token or username and password")
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        raise ValueError("use https: plain http is allowed on loopback only")
    return url.rstrip("/")


def _keywords(tags: dict[str, Any]) -> dict[str, Any]:
    from pydicom.datadict import dictionary_VR, tag_for_keyword

    for keyword in tags:
        tag = tag_for_keyword(keyword)
        if tag is None or dictionary_VR(tag) == "SQ" or not 0x0008_0000 <= tag < 0x5000_0000:
            raise ValueError(f'"{keyword}" is no text attribute of an image. Use a DICOM keyword, such as StationName')
    return tags


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Number = BeforeValidator(_number)
AeTitle = Annotated[str, AfterValidator(_ae_title)]
AeTitles = Annotated[tuple[AeTitle, ...], _OneOrMore]
Host = Annotated[str, AfterValidator(_host)]
Port = Annotated[int, Field(ge=1, le=65535), _Number]
Count = Annotated[int, Field(ge=1), _Number]
Seconds = Annotated[float, Field(gt=0, le=86400), _Number]
Days = Annotated[float, Field(ge=0, le=36500), _Number]
Location = Annotated[Path, BeforeValidator(_named), AfterValidator(_beside_config)]
Token = Annotated[SecretStr, AfterValidator(_token)]
StrongToken = Annotated[Token, AfterValidator(_strong)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, defer_build=True)


class NodeSettings(Table):
    ae_title: AeTitle = "DENTAL_AI"
    host: Host = LOOPBACK
    port: Port = 11112
    data_dir: Location = Field(Path("data"), validate_default=True)
    keep_days: Days = 7


class AnalysisSettings(Table):
    device: Annotated[str, AfterValidator(_device)] = "auto"
    workers: Annotated[Count, Field(le=256)] | None = None
    panoramic_model: Location | None = None
    occlusal_model: Location | None = None
    timeout_seconds: Seconds = 120


class StagingSettings(Table):
    rule: Literal["bone-loss", "paper"] = "bone-loss"


class Limits(Table):
    object_megabytes: Annotated[Count, Field(le=256)] = 256
    associations: Annotated[Count, Field(le=256)] = 32
    idle_seconds: Seconds = 60
    free_disk_megabytes: Count = 1024


class Certificates(Table):
    """Mutual TLS: what this end shows, and who must have signed what the other end shows."""

    certificate: Location
    key: Location
    ca: Location


class HttpSettings(Table):
    enabled: bool = True
    host: Host = LOOPBACK
    port: Port = 11180
    certificate: Location | None = None
    key: Location | None = None
    token: StrongToken | None = None

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("set both certificate and key, or neither")
        if not is_loopback(self.host) and not (self.certificate and self.token):
            raise ValueError(f'off loopback, HTTP needs certificate, key and token. Set them, or host = "{LOOPBACK}"')
        return self


class LogSettings(Table):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"
    audit_days: Days = 365


class ClusterSettings(Table):
    scheduler: str
    tls: Certificates | None = None

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        parts = urlsplit(self.scheduler)
        if parts.scheme not in ("tcp", "tls") or not parts.hostname or not parts.port:
            raise ValueError('give the scheduler as "tls://HOST:PORT"')
        if parts.scheme == "tcp" and not is_loopback(parts.hostname):
            raise ValueError('off loopback, the scheduler needs mutual TLS. Use "tls://" and add [cluster.tls]')
        if (parts.scheme == "tls") != bool(self.tls):
            raise ValueError('a "tls://" scheduler and [cluster.tls] go together. Set both')
        return self


class DicomwebSettings(Table):
    url: Annotated[str, AfterValidator(_web_address)] | None = None
    token: Token | None = None
    username: str | None = None
    password: SecretStr | None = None
    ca: Location | None = None
    incoming_token: StrongToken | None = None

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        if bool(self.username) != bool(self.password) or (self.username and self.token):
            raise ValueError("set either token, or both username and password")
        return self


class Peer(Table):
    ae_title: AeTitle
    host: Host
    port: Port | None = None
    also_from: Annotated[tuple[IPvAnyNetwork, ...], _OneOrMore] = ()
    may_send: bool = True
    tls: bool | None = None
    mirrored: bool = False
    commitment: bool = False
    priors: Literal["off", "get", "move"] = "off"
    results: ReportOptions = Field(default_factory=ReportOptions)
    dicomweb: DicomwebSettings = Field(default_factory=DicomwebSettings)

    @property
    def takes_results(self) -> bool:
        return bool(self.port or self.dicomweb.url)

    @model_validator(mode="after")
    def _has_port_if_needed(self) -> Self:
        if not self.port and (self.commitment or self.priors != "off"):
            raise ValueError("commitment and priors need the peer's DICOM port. Add port")
        return self


class Route(Table):
    name: Annotated[str, Field(min_length=1)]
    senders: AeTitles = ()
    tags: Annotated[
        dict[str, Annotated[tuple[str, ...], Field(min_length=1), _OneOrMore]], AfterValidator(_keywords)
    ] = Field(default_factory=dict)
    analyse: bool = True
    send_to: Annotated[AeTitles, Field(min_length=1)] | None = None


class Settings(Table):
    node: NodeSettings = Field({}, validate_default=True)
    peers: Annotated[tuple[Peer, ...], Field(min_length=1)]
    routes: tuple[Route, ...] = ()
    analysis: AnalysisSettings = Field(default_factory=AnalysisSettings)
    staging: StagingSettings = Field(default_factory=StagingSettings)
    limits: Limits = Field(default_factory=Limits)
    tls: Certificates | None = None
    http: HttpSettings = Field(default_factory=HttpSettings)
    log: LogSettings = Field(default_factory=LogSettings)
    cluster: ClusterSettings | None = None

    def peer(self, ae_title: str) -> Peer | None:
        return next((peer for peer in self.peers if peer.ae_title == ae_title), None)

    @property
    def takes_dicomweb(self) -> bool:
        return any(peer.dicomweb.incoming_token for peer in self.peers)

    @property
    def needs_http(self) -> bool:
        """Whether HTTP was asked for, and is not only on by default."""
        return self.http.enabled and bool(self.http.model_fields_set or self.takes_dicomweb)

    @model_validator(mode="after")
    def _peers_agree(self) -> Self:
        titles, tokens = {self.node.ae_title}, {self.http.token}
        for number, peer in enumerate(self.peers, 1):
            place, token = f"peers[{number}]", peer.dicomweb.incoming_token
            if peer.ae_title in titles:
                raise ValueError(
                    f'{place}.ae_title: "{peer.ae_title}" is taken. Give the node and each peer a title of its own, '
                    "and list a peer's other addresses in also_from"
                )
            if token and token in tokens:
                raise ValueError(f"{place}.dicomweb.incoming_token: a token names its sender. Give each its own")
            if token and not self.http.enabled:
                raise ValueError(f"{place}.dicomweb.incoming_token: DICOMweb comes in by HTTP. Set http.enabled = true")
            if peer.tls and not self.tls:
                raise ValueError(f"{place}.tls: add a [tls] table with certificate, key and ca")
            routes = [route for route in self.routes if not route.senders or peer.ae_title in route.senders]
            answered = not self.routes or any(route.analyse and not route.send_to for route in routes)
            if peer.may_send and answered and not peer.takes_results:
                raise ValueError(
                    f"{place}.port: the results of what this peer sends have nowhere to go. "
                    "Add its port or dicomweb.url, or a route with send_to"
                )
            titles.add(peer.ae_title)
            tokens.add(token)
        return self

    @model_validator(mode="after")
    def _routes_name_peers(self) -> Self:
        for number, route in enumerate(self.routes, 1):
            for key, titles, allowed in (
                ("senders", route.senders, [peer.ae_title for peer in self.peers if peer.may_send]),
                ("send_to", route.send_to or (), [peer.ae_title for peer in self.peers if peer.takes_results]),
            ):
                if unknown := [title for title in titles if title not in allowed]:
                    raise ValueError(
                        f'routes[{number}].{key}: "{unknown[0]}" is no peer that can take this part. '
                        f"Add it under [[peers]], or choose from {', '.join(allowed)}"
                    )
        if self.routes and not any(route.analyse for route in self.routes):
            raise ValueError("routes: an image that meets no route is skipped. End with a route that analyses")
        return self


def load_settings(path: Path) -> Settings:
    """Relative paths in the file start from its folder."""
    try:
        text = path.read_text("utf-8-sig")
        return Settings.model_validate(tomllib.loads(text), context={"folder": path.parent})
    except OSError as error:
        raise DicomnodeError(f"Cannot read {path}: {error.strerror}. Name the configuration with --config.") from error
    except UnicodeError as error:
        raise DicomnodeError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise DicomnodeError(f"{path} is not valid TOML: {explain_syntax(error, text)}") from error
    except ValidationError as error:
        raise DicomnodeError(f"{path} needs correcting:\n{explain_values(error, Settings)}") from None
