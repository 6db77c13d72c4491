"""Where things are in a site, and how its data files are named."""

import re

MANIFEST = "manifest.json"
# An address that ends in one of these stands for the whole site.
ENTRY_NAMES = ("", MANIFEST, "index.html", "shell.html", "studio.html")
VERSIONS = "versions/"
DATA = "data/"
STAGING = ".staging/"
# Written before the first manifest, so that what a killed first build left is known to be ours.
MARKER = ".dashlake-site"

DIGEST_LENGTH = 16
DATA_FILE = re.compile(rf"data/[\w-]+\.[0-9a-f]{{{DIGEST_LENGTH}}}(\.\w+)*", re.ASCII)
VERSION_FILE = re.compile(rf"versions/[0-9a-f]{{{DIGEST_LENGTH}}}\.json")


def data_path(name: str, digest: str) -> str:
    """`my sales.csv.gz` -> `data/my_sales.DIGEST.csv.gz`. The ending stays, since it tells the format."""
    stem, *endings = (re.sub(r"[^\w-]", "_", word, flags=re.ASCII) for word in name.split("."))
    endings = [ending for ending in endings[-2:] if ending.isalnum() and len(ending) <= 10]
    return ".".join([f"{DATA}{stem[:60] or 'file'}", digest[:DIGEST_LENGTH], *endings])


def version_path(version: str) -> str:
    return f"{VERSIONS}{version}.json"
