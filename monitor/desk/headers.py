"""The outermost layer: what a proxy says of a request, the session's cookie, and every answer's headers."""

from contextlib import suppress
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.sessions import SessionMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from monitor.desk.context import Context

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
TLS_HEADERS = HEADERS | {"Strict-Transport-Security": "max-age=31536000"}


def cookie_name(desk: Context, purpose: str, tls: bool) -> str:
    """Browsers share cookies between a host's ports, so each store has its own names.

    They take a name that begins with __Host- only over TLS, and from no other host of the domain.
    """
    return f"{'__Host-' if tls else ''}monitor-{purpose}-{desk.store.id[:8]}"


class Envelope:
    def __init__(self, app: ASGIApp, desk: Context) -> None:
        self._proxies = desk.settings.desk_proxies
        self._public_url = str(desk.settings.desk_url)
        proxies = [str(network) for network in self._proxies]
        self._apps: dict[bool, ASGIApp] = {}
        for tls in (False, True):
            name = cookie_name(desk, "session", tls)
            with_session = SessionMiddleware(app, desk.secret, name, max_age=None, https_only=tls)
            self._apps[tls] = ProxyHeadersMiddleware(with_session, proxies)  # type: ignore[arg-type,assignment]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._apps[False](scope, receive, send)
        tls = self._came_by_tls(Headers(scope=scope))
        scope.setdefault("state", {}).update(
            tls=tls, from_proxy=self._is_from_proxy(scope), reviewer=None, csrf_token="", draft=""
        )

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(TLS_HEADERS if tls else HEADERS)
            await send(message)

        return await self._apps[tls](scope, receive, send_with_headers)

    def _came_by_tls(self, headers: Headers) -> bool:
        """Anyone may claim so, since it only makes their own cookies stricter."""
        is_public = self._public_url.startswith(f"https://{headers.get('host')}/")
        return is_public or headers.get("x-forwarded-proto", "").startswith("https")

    def _is_from_proxy(self, scope: Scope) -> bool:
        with suppress(ValueError):
            peer = ip_address((scope.get("client") or [""])[0])
            return any(peer in network for network in self._proxies)
        return False
