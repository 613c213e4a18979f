import json

import jsonschema
import pytest

from samethread.agents.report import SCHEMA, BadReport, parse
from samethread.runtime import Report

GOOD = {"result": "r" * 16_000, "key": "k" * 4_000, "complete": True}


def test_the_largest_report_is_read_as_text_or_decoded():
    jsonschema.validate(GOOD, SCHEMA)
    assert parse(GOOD) == parse(json.dumps(GOOD)) == Report(**GOOD)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ({**GOOD, "result": "r" * 16_001}, "`result` is longer than 16,000"),
        ({**GOOD, "key": "k" * 4_001}, "`key` is longer than 4,000"),
        ({**GOOD, "result": " \n"}, "`result` must be text"),
        ({**GOOD, "key": 7}, "`key` must be text"),
        ({**GOOD, "complete": "false"}, "true or false"),
        ({"result": "r", "key": "k"}, "exactly"),
        ([GOOD], "exactly"),
        (None, "exactly"),
        pytest.param(f"Done: {json.dumps(GOOD)}", "not JSON", id="prose"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
    ],
)
def test_anything_else_is_refused_with_the_cause(output, cause):
    with pytest.raises(BadReport, match=cause):
        parse(output)


def test_half_a_surrogate_pair_becomes_storable():
    assert parse('{"result": "a\\ud83d", "key": "k", "complete": false}').result == "a?"
