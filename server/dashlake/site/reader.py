"""Open a built site, in a folder or at a URL."""

import gzip
import http.client
import json
import os
import urllib.error
import urllib.request
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

from dashlake.site.encryption import Key, envelope_in, open_envelope
from dashlake.site.layout import ENTRY_NAMES, KEY_IN_LINK, MANIFEST
from dashlake.site.validation import parse_manifest
from dashlake_core.compiler.program import Program
from dashlake_core.errors import DashlakeError
from dashlake_core.limits import MANIFEST_BYTES, size_text
from dashlake_core.manifest import Manifest

T = TypeVar("T")
_TIMEOUT_SECONDS = 30


class EncryptedSource(NamedTuple):
    url: str
    path: str  # from the site's root, which the ciphertext is bound to
    size: int


def split_key(link: str | Path) -> tuple[str, Key | None]:
    """The link without its key, so that no message can show it, and that key or else DASHLAKE_KEY."""
    site, _, text = str(link).partition(KEY_IN_LINK)
    if not (text := text or os.environ.get("DASHLAKE_KEY", "")):
        return site, None
    return site, Key(text)


def read_manifest(site: str | Path, key: Key | None = None) -> tuple[Manifest, str]:
    """The checked manifest, and the URL that its paths count from."""
    content, where, base_url = read_entry(site, key)
    return parse_manifest(content, where), base_url


def read_entry(site: str | Path, key: Key | None) -> tuple[bytes, str, str]:
    """A board's manifest or a project's index, decrypted; its name for messages; and its folder's URL."""
    base_url = _base_url(str(site))
    content = _fetch(base_url + MANIFEST)
    if content is None:
        hint = "Run `dashlake build`. In a site with audiences, name one audience's folder under for/."
        raise DashlakeError(f"{site} is not a built site: it has no {MANIFEST}", hint=hint)
    if fields := envelope_in(content):
        content = open_envelope(fields, key, base_url + MANIFEST)
    return content, f"{_folder(str(site))}/{MANIFEST}", base_url


def read_script(manifest: Manifest, base_url: str, key: Key | None = None) -> str:
    return _read("script", manifest["script"], bytes.decode, manifest, base_url, key)


def read_program(manifest: Manifest, base_url: str, key: Key | None = None) -> Program | None:
    path = manifest.get("program")
    return _read("program", path, json.loads, manifest, base_url, key) if path else None


def encrypted_files(manifest: Manifest, base_url: str) -> dict[str, EncryptedSource]:
    """Each encrypted file, by the URL that it would have if it were not encrypted."""
    root = urljoin(base_url, manifest.get("root", ""))
    return {
        urljoin(base_url, path): EncryptedSource(url, url.removeprefix(root), file["bytes"])
        for path, file in manifest.get("encrypted", {}).items()
        for url in [urljoin(base_url, file["path"])]
    }


def _read(
    what: str, path: str, parse: Callable[[bytes], T], manifest: Manifest, base_url: str, key: Key | None
) -> T:
    url = urljoin(base_url, path)
    stored = encrypted_files(manifest, base_url).get(url)
    content = _fetch(stored.url if stored else url)
    if content is None:
        raise DashlakeError(f"The site's {what} is missing: {url}", hint="Build the site again.")
    try:
        return parse(key.decrypt(stored.path, content) if key and stored else content)
    except ValueError:
        raise DashlakeError(f"The site's {what} is damaged: {url}", hint="Build the site again.") from None


def _base_url(site: str) -> str:
    if "://" not in site:
        site = Path(site).expanduser().resolve().as_uri()
    url = urlsplit(site)
    if url.scheme not in ("http", "https", "file"):
        raise DashlakeError(f"Cannot open {site}", hint="Give the site's folder, or its http(s) address.")
    return f"{url.scheme}://{url.netloc}{_folder(url.path)}/"


def _folder(path: str) -> str:
    """A site may be named by its folder, or by its manifest or one of its pages."""
    folder, slash, last = path.rpartition("/")
    return path if last not in ENTRY_NAMES else folder if slash or not last else "."


def _fetch(url: str) -> bytes | None:
    request = urllib.request.Request(url, headers={"Cache-Control": "no-cache", "User-Agent": "dashlake"})
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            packed = response.headers.get("Content-Encoding") == "gzip"
            content: bytes = (gzip.open(response) if packed else response).read(MANIFEST_BYTES + 1)  # noqa: SIM115
    except urllib.error.HTTPError as error:
        if error.code == 404:
            return None
        raise DashlakeError(f"Cannot read {url}: the host answered {error.code} {error.reason}") from error
    except (OSError, EOFError, ValueError, zlib.error, http.client.HTTPException) as error:
        reason = getattr(error, "reason", error)
        if isinstance(reason, FileNotFoundError | NotADirectoryError):
            return None
        raise DashlakeError(f"Cannot read {url}: {reason}") from error
    if len(content) > MANIFEST_BYTES:
        raise DashlakeError(
            f"{url} is over {size_text(MANIFEST_BYTES)}, so it is not part of a dashlake site"
        )
    return content
