"""Reads a request's body within limits."""

import asyncio

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect


async def read_body(request: Request, most_bytes: int, seconds: float) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise HTTPException(413, f"Send at most {most_bytes / 2**20:g} MiB at a time.")
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(400, f"The body did not arrive in {seconds} seconds.") from None
    return bytes(body)
