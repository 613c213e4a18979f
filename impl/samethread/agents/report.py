"""What every runtime shares about a scheduled turn: how it is marked, and how it reports."""

import json
from typing import Any

from samethread.runtime import Report

SCHEDULED_RUN = "SAMETHREAD_SCHEDULED_RUN"
"""Holds the run's id in every process that a runtime starts for a scheduled turn.

samethread refuses to create or remove tasks when it is set, so that a run cannot schedule itself.
"""

LIMITS = {"result": 16_000, "key": 4_000}

# Lengths are in the descriptions because not every provider's strict mode takes `maxLength`.
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "result": {
            "type": "string",
            "description": f"What you found, for the user. 1 to {LIMITS['result']} characters.",
        },
        "key": {
            "type": "string",
            "description": "A short label of the finding, without times or dates. Give the same "
            "one for as long as the finding is the same. Never empty.",
        },
        "complete": {
            "type": "boolean",
            "description": "True only if the user gave a stop condition and it is now met.",
        },
    },
    "required": ["result", "key", "complete"],
    "additionalProperties": False,
}


class BadReport(ValueError):
    """The agent's output is not a report. The message says why, without quoting it."""


def parse(output: object) -> Report:
    """Read an agent's whole structured output: a JSON object, decoded or still as text.

    Prose that mentions or quotes a report is not one.
    """
    if isinstance(output, str):
        try:
            output = json.loads(output)
        except ValueError, RecursionError:
            raise BadReport("the report is not JSON") from None
    if not isinstance(output, dict) or output.keys() != set(SCHEMA["required"]):
        raise BadReport("a report is an object with exactly `result`, `key` and `complete`")
    if not isinstance(output["complete"], bool):
        raise BadReport("the report's `complete` must be true or false")
    return Report(_text(output, "result"), _text(output, "key"), output["complete"])


def _text(output: dict[str, object], field: str) -> str:
    value = output[field]
    if not isinstance(value, str) or not value.strip():
        raise BadReport(f"the report's `{field}` must be text, and not empty")
    if len(value) > LIMITS[field]:
        raise BadReport(f"the report's `{field}` is longer than {LIMITS[field]:,} characters")
    # JSON can spell half a surrogate pair, which no store or terminal takes.
    return value.encode(errors="replace").decode()
