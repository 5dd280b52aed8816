"""How a reviewer likes the pages. A cookie holds it, so that text is hidden before any script has run."""

from typing import Literal, Self
from urllib.parse import parse_qsl, urlencode

from fastapi import Request, Response
from pydantic import BaseModel, ValidationError

_COOKIE = "desk_preferences"
_YEAR = 365 * 86_400

Theme = Literal["system", "light", "dark"]


def set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int | None = None
) -> None:
    response.set_cookie(name, value, seconds, secure=request.state.tls, httponly=True)


class Preferences(BaseModel):
    hide_text: bool = False
    refresh: bool = True
    shortcuts: bool = True
    theme: Theme = "system"

    @classmethod
    def of(cls, request: Request) -> Self:
        try:
            return cls.model_validate(dict(parse_qsl(request.cookies.get(_COOKIE, ""))))
        except ValidationError:
            return cls()

    def keep(self, request: Request, response: Response) -> None:
        set_cookie(request, response, _COOKIE, urlencode(self.model_dump()), _YEAR)
