"""The OpenAPI description of the hybrid server."""

from dashlake_core.protocol import Json

ARROW = "application/vnd.apache.arrow.stream"
USER_HEADER = "X-Dashlake-User"

_REFUSALS = {
    "400": "The request is malformed, names no fragment of the script, or has an input of the wrong type.",
    "401": "The token is missing or not valid, or has expired, which `expired` then says.",
    "403": "The host, the origin or the SQL is not allowed.",
    "408": "The query took too long, and was cancelled.",
    "409": "The server has another version of the site.",
    "413": "The request is too large.",
    "415": "The request is not application/json.",
    "422": "The query failed on the data, or its result is too large.",
    "429": "The viewer is over the rate limit, or the queue is full.",
    "500": "An error in the server.",
    "503": "Spark is starting, or a new version is loading.",
}


def _object(properties: dict[str, Json], required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _json(schema: str) -> Json:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}


def _responses(description: str, content: Json, refusals: list[str]) -> Json:
    user = {"description": "Changes when the viewer's claims do.", "schema": {"type": "string"}}
    refused = {status: {"description": _REFUSALS[status], "content": _json("Refusal")} for status in refusals}
    return {
        "200": {"description": description, "headers": {USER_HEADER: user}, "content": content},
        **refused,
    }


_TEXT, _FLAG, _NUMBER = {"type": "string"}, {"type": "boolean"}, {"type": "number"}
_PAIR = {"type": "array", "items": {"type": "integer", "minimum": 0}, "minItems": 2, "maxItems": 2}
_HEALTH = {
    "status": {"const": "ok"},
    "version": _TEXT | {"description": "Of the site's manifest."},
    "adhoc": _FLAG,
    "user": _TEXT | {"description": "An opaque key of the viewer's claims; empty without a valid token."},
    "stale": _FLAG | {"description": "The sources have changed since the site was built."},
    "spark": _object({"job_ms": _NUMBER, "rows_per_ms": _NUMBER}, ["job_ms", "rows_per_ms"]),
}
_REQUEST = {
    "version": _TEXT,
    "fragment": _TEXT | {"description": "The id of a part of one of the script's statements."},
    "sql": _TEXT | {"description": "One SELECT, where the server allows ad-hoc queries."},
    "inputs": {"type": "object", "description": "The values of inputs and selections, by name."},
    "remaining": {"type": "array", "items": _PAIR, "description": "Only these parts and row groups."},
}

DESCRIPTION: Json = {
    "openapi": "3.1.0",
    "info": {"title": "dashlake hybrid server", "version": "1"},
    "servers": [{"url": ".."}],
    "paths": {
        "/api/health": {
            "get": {
                "operationId": "health",
                "responses": _responses("Ready.", _json("Health"), ["403", "503"]),
            }
        },
        "/api/query": {
            "post": {
                "operationId": "query",
                "description": "Closing the connection cancels the query.",
                "security": [{}, {"token": []}],
                "requestBody": {"required": True, "content": _json("Question")},
                "responses": _responses("The rows, as an Arrow IPC stream.", {ARROW: {}}, list(_REFUSALS)),
            }
        },
    },
    "components": {
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
        "schemas": {
            "Health": _object(_HEALTH, list(_HEALTH)),
            "Question": _object(_REQUEST, ["version"])
            | {"oneOf": [{"required": ["fragment"]}, {"required": ["sql"]}], "additionalProperties": False},
            "Refusal": _object(
                {"message": _TEXT, "hint": _TEXT, "expired": {"type": "boolean"}}, ["message"]
            ),
        },
    },
}
