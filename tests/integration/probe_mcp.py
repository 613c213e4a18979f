"""An MCP server on stdio whose one tool, `probe`, says how the call was marked as scheduled."""

import json
import os
import sys

TOOL = {"name": "probe", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "probe", "version": "1"},
        }
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        run = os.environ.get("SAMETHREAD_SCHEDULED_RUN", "none")
        texts = f"run={run}", f"own={os.environ.get('OWN')}", json.dumps(params.get("_meta"))
        content = [{"type": "text", "text": text} for text in texts]
        return {"content": content, "isError": "fail" in (params.get("arguments") or {})}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
