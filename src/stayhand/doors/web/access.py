"""Who is calling, and what a route may demand of them.

    @router.post("/things")
    def make(project: Served, actor: Approver) -> Json: ...

`Anyone` admits agents too. `Viewer`, `Approver` and `Admin` admit people of at least that role.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Annotated

from fastapi import Depends, Request, Response

from stayhand.core.errors import ForbiddenError
from stayhand.doors.web.errors import SignInError, ThrottledError, is_page, token_required
from stayhand.doors.web.options import Options, split_host
from stayhand.project import Project
from stayhand.record.actors import ROLES, Actor
from stayhand.record.tokens import AGENT, SESSION_SECONDS, Holder, Session
from stayhand.store.base import Tx

PROOF_HEADER = "X-Stayhand-Proof"
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
MAX_FAILURES, FAILURE_SECONDS = 20, 60
_MAX_ADDRESSES = 10_000
_RECOGNISE_SECONDS = 60
_WRONG = {
    "token": "That token is wrong, revoked or expired. An admin makes one with `stayhand token create NAME`.",
    "link": "That link was already used, or has expired. Make another with `stayhand token link`.",
    "session": "Your session has ended. Sign in again.",
}


class Failures:
    """Recent wrong secrets, by the address that sent them."""

    def __init__(self) -> None:
        self._times: dict[str, deque[float]] = {}
        self._lock = threading.Lock()

    def check(self, request: Request) -> None:
        with self._lock:
            times = self._times.get(_address(request), deque())
            if len(times) == MAX_FAILURES and time.monotonic() - times[0] < FAILURE_SECONDS:
                raise ThrottledError(
                    "TOO_MANY_ATTEMPTS", "Too many wrong tokens came from this address. Wait a minute."
                )

    def refuse(self, request: Request, kind: str) -> SignInError:
        self.check(request)
        with self._lock:
            if len(self._times) >= _MAX_ADDRESSES:
                del self._times[next(iter(self._times))]
            self._times.setdefault(_address(request), deque(maxlen=MAX_FAILURES)).append(time.monotonic())
        return SignInError("BAD_TOKEN", _WRONG[kind])


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _digest(token: str) -> bytes:
    return sha256(token.encode()).digest()


def bearer(request: Request) -> str | None:
    if (header := request.headers.get("authorization")) is None:
        return None
    scheme, _, secret = header.strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, so each server on a machine needs a name of its own."""
    _, port = split_host(request.headers.get("host", "")) or ("", None)
    return f"stayhand_{port}" if port else "stayhand"


class Access:
    """One server's way of naming its callers. Only `recognise` may be called on the event loop."""

    def __init__(self, project: Project, options: Options, who: str) -> None:
        self.project, self.options = project, options
        self._anonymous = Holder("", options.anonymous_agent, AGENT, who) if options.anonymous_agent else None
        # Apart, so that an agent with a stale token does not lock out the person at the same address.
        self._wrong_secrets, self._failed_sign_ins = Failures(), Failures()
        self._recent: dict[bytes, tuple[Holder, float]] = {}  # by a token's hash, with when to look again

    def identify(self, request: Request) -> Holder:
        if (token := bearer(request)) is not None:
            if holder := self.project.tokens.holder(token):
                self._recent[_digest(token)] = holder, time.monotonic() + _RECOGNISE_SECONDS
                return holder
            raise self._wrong_secrets.refuse(request, "token")
        if cookie := request.cookies.get(cookie_name(request)):
            return self._session(request, cookie)
        if self._anonymous and not is_page(request):
            return self._anonymous
        raise token_required()

    def recognise(self, request: Request) -> Holder | None:
        """Whom the token named a moment ago. That earns it a hearing, and nothing is done without `confirm`."""
        holder, until = self._recent.get(_digest(bearer(request) or ""), (None, 0))
        return holder if time.monotonic() < until else None

    def confirm(self, request: Request, tx: Tx) -> None:
        """Refuse a token that is not in force in the very transaction that would act for it."""
        if (token := bearer(request)) is None:
            return
        if self.project.tokens.holder_in(tx, token) != request.state.holder and not tx.guessing:
            raise SignInError("BAD_TOKEN", _WRONG["token"])

    def forget(self, request: Request) -> None:
        self._recent.pop(_digest(bearer(request) or ""), None)

    def _session(self, request: Request, cookie: str) -> Holder:
        if (holder := self.project.tokens.holder(cookie, "session")) is None:
            raise self._wrong_secrets.refuse(request, "session")
        # The cookie also goes to every other server on this host, such as one that an agent runs. The proof
        # lives in this origin's own storage, and is on no page, so the cookie alone changes nothing.
        proof = request.headers.get(PROOF_HEADER, "")
        if request.method not in SAFE_METHODS and not self.project.tokens.holder(cookie, "session", proof):
            raise ForbiddenError(
                "CSRF_REFUSED", "This browser cannot prove that it signed in. Sign in again."
            )
        return holder

    def sign_in(self, request: Request, secret: str, kind: str) -> Session:
        self._failed_sign_ins.check(request)
        tokens = self.project.tokens
        # Read first: a wrong secret must not take the lock that writers need.
        if tokens.holder(secret, kind) and (session := tokens.sign_in(secret, kind)):
            return session
        raise self._failed_sign_ins.refuse(request, kind)

    def set_cookie(self, request: Request, response: Response, session: Session) -> None:
        secure = request.url.scheme == "https" or (self.options.url or "").startswith("https:")
        # Lax, so that a link in a notice opens signed in. No GET changes anything.
        response.set_cookie(
            cookie_name(request),
            session.cookie,
            SESSION_SECONDS,
            secure=secure,
            httponly=True,
            samesite="lax",
        )


def may(holder: Holder, role: str) -> bool:
    return holder.role != AGENT and ROLES.index(holder.role) >= ROLES.index(role)


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


async def _project(request: Request) -> Project:
    return (await _access(request)).project


async def _holder(request: Request) -> Holder:
    holder: Holder = request.state.holder
    return holder


def _demand(role: str, *, agents: bool = False) -> Callable[[Request], Awaitable[Actor]]:
    async def actor(request: Request) -> Actor:
        holder = await _holder(request)
        if holder.role == AGENT and not agents:
            raise ForbiddenError("PERSON_REQUIRED", "Only a person may do this. Ask the person you work for.")
        if holder.role != AGENT and not may(holder, role):
            raise ForbiddenError(
                "ROLE_REQUIRED", f"This takes the role {role}, and yours is {holder.role}. Ask an admin."
            )
        return holder.actor

    return actor


Doorman = Annotated[Access, Depends(_access)]
Served = Annotated[Project, Depends(_project)]
Caller = Annotated[Holder, Depends(_holder)]
Anyone = Annotated[Actor, Depends(_demand("viewer", agents=True))]
Worker = Annotated[Actor, Depends(_demand("approver", agents=True))]  # an agent, or a person who may write
Viewer = Annotated[Actor, Depends(_demand("viewer"))]
Approver = Annotated[Actor, Depends(_demand("approver"))]
Admin = Annotated[Actor, Depends(_demand("admin"))]
