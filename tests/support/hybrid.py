"""Tokens for the hybrid server."""

import time

import jwt

SECRET = "only for tests: 0123456789abcdef0123456789"


def token(**claims):
    return jwt.encode({"exp": time.time() + 3600} | claims, SECRET)
