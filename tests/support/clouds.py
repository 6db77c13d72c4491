"""Azure Storage as Azurite emulates it, and a mock of Google Cloud Storage's XML API, both on loopback."""

import base64
import datetime
import hmac
import itertools
import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx

from tests.support.fixtures.browser import find_node
from tests.support.fixtures.s3 import free_ports

AZURITE = Path(__file__).parents[2] / ".cache/azurite/node_modules/azurite/dist/src/blob/main.js"
KEY = b"a key for tests"


@contextmanager
def azurite():
    """The environment that leads to it. The container `sites` is public."""
    assert AZURITE.exists(), "No Azurite: `make tools` installs it"
    [port], key = free_ports(1), base64.b64encode(KEY).decode()
    flags = ["--blobPort", str(port), "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
    command = [shutil.which(find_node()), AZURITE, "--blobHost", "127.0.0.1", "--silent", *flags]
    accounts = {"AZURITE_ACCOUNTS": f"shop:{key}"}
    # In a group of its own, since `node` may be a wrapper that starts the real one.
    with subprocess.Popen(command, env=accounts, stdout=subprocess.PIPE, start_new_session=True) as server:
        try:
            assert any(b"successfully listens" in line for line in server.stdout)
            endpoint = f"http://127.0.0.1:{port}/shop"
            headers = {
                "x-ms-blob-public-access": "blob",
                "x-ms-date": formatdate(usegmt=True),
                "x-ms-version": "2023-11-03",
            }
            signed = "PUT" + "\n" * 12 + "".join(f"{name}:{value}\n" for name, value in headers.items())
            signature = hmac.digest(KEY, f"{signed}/shop/shop/sites\nrestype:container".encode(), "sha256")
            headers["Authorization"] = f"SharedKey shop:{base64.b64encode(signature).decode()}"
            httpx.put(
                f"{endpoint}/sites?restype=container", headers=headers, trust_env=False
            ).raise_for_status()
            yield {"AZURE_STORAGE_ENDPOINT": endpoint, "AZURE_STORAGE_ACCOUNT_KEY": key}
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@contextmanager
def google_storage():
    """The environment that leads to it. The published emulators speak only the JSON API."""
    objects, generations = {}, itertools.count(1)

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            url = urlsplit(self.path)
            key, body = (
                unquote(url.path).removeprefix("/sites").lstrip("/"),
                self.rfile.read(int(self.headers.get("Content-Length", 0))),
            )
            if not key:
                return self.answer(200, {}, self.listing(**dict(parse_qsl(url.query))))
            content, headers = objects.get(key, (None, {}))
            if self.command == "PUT":
                if self.headers.get("x-goog-if-generation-match") not in (
                    None,
                    headers.get("x-goog-generation", "0"),
                ):
                    return self.answer(412)
                headers = self.headers
                if source := self.headers.get("x-goog-copy-source"):
                    body, headers = objects[unquote(source).removeprefix("sites/")]
                stamp = dict.fromkeys(("x-goog-generation", "ETag"), str(next(generations)))
                kept = {name: headers[name] for name in ("Content-Type", "Cache-Control")}
                objects[key] = body, kept | stamp | {"Last-Modified": formatdate(time.time(), usegmt=True)}
                return self.answer(200, stamp)
            if self.command == "DELETE":
                objects.pop(key, None)
            return self.answer(404) if content is None else self.answer(200, headers, content)

        def listing(self, prefix="", delimiter=None, **_):
            now, entries = datetime.datetime.now(datetime.UTC).isoformat(), set()
            for key, (content, _) in [each for each in objects.items() if each[0].startswith(prefix)]:
                folder, slash, _ = key.removeprefix(prefix).partition("/")
                entries.add(
                    f"<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>"
                    if delimiter and slash
                    else f"<Contents><Key>{key}</Key><Size>{len(content)}</Size><LastModified>{now}</LastModified></Contents>"
                )
            return f"<ListBucketResult>{''.join(sorted(entries))}</ListBucketResult>".encode()

        def answer(self, status, headers=(), content=b""):
            self.send_response_only(status)
            for name, value in {**dict(headers), "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content * (self.command != "HEAD"))

        do_GET = do_HEAD = do_PUT = do_DELETE = handle_any

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield {"GOOGLE_BASE_URL": f"http://127.0.0.1:{server.server_port}", "GOOGLE_BEARER_TOKEN": "test"}
        server.shutdown()
