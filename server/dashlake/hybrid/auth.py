"""Who is asking: the claims of a signed token."""

import asyncio
import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
import jwt
from starlette.requests import Request

from dashlake.addresses import is_loopback
from dashlake.hybrid.options import ServerOptions
from dashlake.hybrid.refusals import Expired, Rejected, log
from dashlake_core.errors import DashlakeError
from dashlake_core.protocol import Json

# The claims that differ between two tokens of one sign-in.
_PASSING = {"exp", "nbf", "iat", "jti", "auth_time", "nonce", "at_hash", "c_hash", "uti", "aio", "rh"}
_SHARED_KEY = ["HS256", "HS384", "HS512"]
_PUBLIC_KEY = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA"]
_LEEWAY_SECONDS = 30
KEYS_KEPT_SECONDS = 600
KEYS_RETRY_SECONDS = 30  # so that tokens with made-up key ids cannot make us flood the provider


@dataclass(frozen=True)
class Viewer:
    claims: dict[str, Json]
    key: str  # changes when the lasting claims do; "" without authentication
    account: str  # whose share of the rate limit and of the queue this is


@dataclass(frozen=True)
class PublicKey:
    id: str | None
    value: Any
    algorithms: list[str]  # only its own, if the provider names one


class Authenticator:
    def __init__(self, options: ServerOptions) -> None:
        self._options = options
        self._keys = KeySet(options.jwks) if options.jwks else None

    async def viewer(self, request: Request) -> Viewer:
        options = self._options
        if not options.authenticates:
            return Viewer({}, "", request.client.host if request.client else "")
        given = request.headers.getlist(options.jwt_header or "authorization")
        if len(given) != 1:
            raise Rejected(401, "Sign in to see this data")
        scheme, _, rest = given[0].partition(" ")
        claims = await self._verified(rest.strip() if scheme.lower() == "bearer" else given[0])
        lasting = {name: value for name, value in claims.items() if name not in _PASSING}
        key = hashlib.sha256(json.dumps(lasting, sort_keys=True).encode()).hexdigest()[:32]
        return Viewer(claims, key, str(claims.get("sub", key)))

    async def _verified(self, token: str) -> dict[str, Json]:
        options = self._options
        try:
            key = await self._keys.key(jwt.get_unverified_header(token).get("kid")) if self._keys else None
            return jwt.decode(
                token,
                key.value if key else options.jwt_secret or "",
                algorithms=key.algorithms if key else _SHARED_KEY,
                audience=options.audience,
                issuer=options.issuer,
                leeway=_LEEWAY_SECONDS,
                options={"require": ["exp"]},
            )
        except jwt.ExpiredSignatureError:
            raise Expired from None
        except (jwt.InvalidAudienceError, jwt.InvalidIssuerError, jwt.MissingRequiredClaimError) as error:
            raise Rejected(401, f"The token is not valid for this server: {error}") from None
        # The last two: a key of another kind than `alg` names.
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            log.warning("Refused a token: %r", str(error)[:200])
            raise Rejected(401, "The token is not valid") from None


class KeySet:
    """The provider's public keys, read again when they are old or a token names one that is missing."""

    def __init__(self, location: str) -> None:
        url = urlsplit(location)
        self._is_url = url.scheme in ("http", "https")
        if url.scheme == "http" and not is_loopback(url.hostname or ""):
            raise DashlakeError("--jwks must be an https URL, or a file")
        self._location = location
        self._lock = asyncio.Lock()
        try:
            self._keys = self._read()
        except (OSError, ValueError, httpx.HTTPError, jwt.PyJWTError) as error:
            raise DashlakeError(f"Cannot read the keys at {location}: {error}") from None
        self._tried = time.monotonic()

    async def key(self, key_id: str | None) -> PublicKey:
        async with self._lock:
            age = time.monotonic() - self._tried
            if age > (KEYS_KEPT_SECONDS if self._find(key_id) else KEYS_RETRY_SECONDS):
                self._tried = time.monotonic()
                try:
                    self._keys = await asyncio.to_thread(self._read)
                except (OSError, ValueError, httpx.HTTPError, jwt.PyJWTError) as error:
                    log.warning("Keeping the old keys, since --jwks cannot be read: %s", error)
        if key := self._find(key_id):
            return key
        raise jwt.InvalidTokenError("--jwks has no key of its id")

    def _find(self, key_id: str | None) -> PublicKey | None:
        matching = [key for key in self._keys if key_id in (None, key.id)]
        return matching[0] if len(matching) == 1 else None

    def _read(self) -> list[PublicKey]:
        if self._is_url:
            local = is_loopback(urlsplit(self._location).hostname or "")
            text = httpx.get(self._location, timeout=5, trust_env=not local).raise_for_status().text
        else:
            text = Path(self._location).read_text()
        keys = [key for key in jwt.PyJWKSet.from_json(text).keys if key.public_key_use in (None, "sig")]
        named = {entry.get("kid"): entry.get("alg") for entry in json.loads(text)["keys"]}
        return [
            PublicKey(key.key_id, key.key, [it for it in _PUBLIC_KEY if named[key.key_id] in (None, it)])
            for key in keys
        ]
