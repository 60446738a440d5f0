"""Serves the page's files, and one WebSocket for messages, requests and commands."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import WSMsgType, web

from ...host.errors import FieldsideError
from ..terminal.console import trap_stop_signals
from .access_control import Endpoint, open_endpoint
from .backend import Backend

_STATIC_DIRECTORY = Path(__file__).with_name("static")
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PUBLISH_PERIOD_S = 1 / 30
_HEARTBEAT_PERIOD_S = 0.4
_MAX_MESSAGE_BYTES = 64 << 10
_MAX_TASKS = 16


async def _publish_messages(socket: web.WebSocketResponse, backend: Backend) -> None:
    """Send each new message. A stalled browser blocks only this task, and then gets the latest."""
    sent_payloads: dict[str, object] = {}
    get_time_s, heartbeat_at_s = asyncio.get_running_loop().time, 0.0
    with suppress(ConnectionError):
        while True:
            for message_type, payload in list(backend.latest_messages.items()):
                if sent_payloads.get(message_type) is not payload:
                    sent_payloads[message_type] = payload
                    await socket.send_json({"type": message_type, "payload": payload})
            if get_time_s() - heartbeat_at_s > _HEARTBEAT_PERIOD_S and backend.is_alive:
                heartbeat_at_s = get_time_s()
                await socket.send_json({"type": "heartbeat"})
            await asyncio.sleep(_PUBLISH_PERIOD_S)


async def _send_response(socket: web.WebSocketResponse, backend: Backend, request: Any) -> None:
    response = {"type": "response", "id": request.get("id")}
    try:
        response["payload"] = await asyncio.to_thread(
            backend.handle_request, request["request"], request["payload"]
        )
    except (FieldsideError, OSError) as error:
        response["error"] = str(error)
    except LookupError, TypeError, ValueError, ArithmeticError, AttributeError:
        response["error"] = (
            f"the {request['request']!r} request is unknown, or its payload is invalid"
        )
    with suppress(ConnectionError):
        await socket.send_json(response)


async def _handle_websocket(request: web.Request, backend: Backend) -> web.WebSocketResponse:
    if request.headers.get("Origin") != f"http://{request.host}":
        raise web.HTTPForbidden(text="Only the page itself may connect.")
    socket = web.WebSocketResponse(max_msg_size=_MAX_MESSAGE_BYTES, compress=False)
    await socket.prepare(request)
    tasks = {asyncio.create_task(_publish_messages(socket, backend))}
    try:
        async for message in socket:
            with suppress(ValueError, RecursionError):
                decoded = json.loads(message.data) if message.type == WSMsgType.TEXT else {}
                if not isinstance(decoded, dict):
                    continue
                if "command" in decoded:
                    backend.handle_command(str(decoded["command"]), decoded.get("payload"))
                elif "request" in decoded and len(tasks) < _MAX_TASKS:
                    tasks.add(task := asyncio.create_task(_send_response(socket, backend, decoded)))
                    task.add_done_callback(tasks.discard)
    finally:
        for task in tasks:
            task.cancel()
    return socket


def _create_application(endpoint: Endpoint, backend: Backend) -> web.Application:
    cookie = f"fieldside-{endpoint.listener.getsockname()[1]}"
    files = {path.name: path for path in _STATIC_DIRECTORY.iterdir()}

    async def handle_http_request(request: web.Request) -> web.StreamResponse:
        if not endpoint.is_allowed_host(request.host):
            raise web.HTTPForbidden(text="Open the address that the command printed.")
        if not endpoint.is_valid_token(request.query.get("token", request.cookies.get(cookie, ""))):
            raise web.HTTPForbidden(
                text="Open the address that the command printed, with its token."
            )
        name = request.match_info["name"] or "index.html"
        if name == "socket":
            return await _handle_websocket(request, backend)
        if name not in files:
            raise web.HTTPNotFound
        path = files[name]
        response = web.Response(
            body=path.read_bytes(),
            content_type=_CONTENT_TYPES[path.suffix],
            charset="utf-8",
            headers=_HEADERS,
        )
        if endpoint.token:
            response.set_cookie(cookie, endpoint.token, httponly=True, samesite="Strict")
        return response

    application = web.Application()
    application.router.add_get("/{name:.*}", handle_http_request)
    return application


def serve_page(endpoint: Endpoint, backend: Backend, should_stop: Callable[[], bool]) -> None:
    """Serve `backend` on `endpoint` until `should_stop` returns True."""

    async def run_server() -> None:
        runner = web.AppRunner(
            _create_application(endpoint, backend), access_log=None, shutdown_timeout=0.1
        )
        await runner.setup()
        await web.SockSite(runner, endpoint.listener).start()
        while not should_stop():
            await asyncio.sleep(0.1)
        await runner.cleanup()

    asyncio.run(run_server())


def serve_until_stopped(address: str | None, backend: Backend) -> None:
    """Serve `backend` on `address` until a stop signal arrives."""
    endpoint = open_endpoint(address)
    with trap_stop_signals() as stop:
        endpoint.announce_url()
        serve_page(endpoint, backend, stop.is_set)
