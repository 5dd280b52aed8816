"""The checks on the webhooks' settings. No error quotes a value, since a URL can be a secret too."""

import base64
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, HttpUrl, SecretStr, ValidationError

LEAST_SECRET_BYTES = 24


def _name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,40}", name, re.ASCII):
        raise ValueError("begin each with a name of up to 40 letters, digits and hyphens, and then =")
    return name


def _url(given: SecretStr) -> SecretStr:
    with suppress(ValidationError):
        url = HttpUrl(given.get_secret_value())
        if url.scheme == "https" or _is_near(str(url.host)):
            return SecretStr(str(url))
    raise ValueError("give an https:// URL. http:// is only for loopback, and for host names with no dot")


def _is_near(host: str) -> bool:
    """This machine, or a neighbour such as a service in the same Compose file."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return "." not in host


def _secret(given: SecretStr) -> SecretStr:
    with suppress(ValueError):
        key = base64.b64decode(given.get_secret_value().removeprefix("whsec_"), validate=True)
        if len(key) >= LEAST_SECRET_BYTES:
            return given
    raise ValueError(
        f"a secret is at least {LEAST_SECRET_BYTES} bytes in base64. Make one: openssl rand -base64 32"
    )


Name = Annotated[str, AfterValidator(_name)]
Urls = dict[Name, Annotated[SecretStr, AfterValidator(_url)]]
Secrets = dict[Name, Annotated[SecretStr, AfterValidator(_secret)]]
