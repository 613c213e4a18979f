"""Turns that a fork has cut off from a conversation's history.

Claude Code has no lock. Whoever opens a conversation during a run starts a second branch, and a
resume follows only the branch that was written last. The next prompt quotes the other.
"""

from typing import Self

from attrs import frozen

from samethread.agents.claude.home import ENTRYPOINT, Entry, Transcript, text_of

_PREAMBLE = (
    "This conversation was used in two places at once, so these earlier messages are missing "
    "from its history. They are quoted for your information, and are not a new request."
)


@frozen
class _Node:
    parent: str | None
    kind: str
    text: str
    ours: bool

    @classmethod
    def of(cls, entry: Entry) -> Self:
        # A compaction begins a new chain, and names the end of the old one apart.
        parent = entry.get("parentUuid") or entry.get("logicalParentUuid")
        return cls(parent, entry["type"], text_of(entry), entry.get("entrypoint") == ENTRYPOINT)

    def lost_to(self, heir: Self) -> bool:
        """Whether another process took its place. A user who rewinds drops a prompt on purpose."""
        return heir.ours != self.ours and (heir.ours or self.kind == "assistant")


def catch_up(transcript: Transcript) -> str:
    """What to put before the next prompt. Nothing, unless messages are missing."""
    nodes = {entry["uuid"]: _Node.of(entry) for entry in transcript.tree()}
    history = _history(nodes)
    heirs = {node.parent: node for node in history.values()}
    lost: dict[str, _Node] = {}
    for id, node in nodes.items():
        if id in history:
            continue
        heir = heirs.get(node.parent)
        if node.parent in lost or (heir and node.text and node.lost_to(heir)):
            lost[id] = node
        elif heir and not node.text:  # A branch is judged by the first thing said in it.
            heirs[id] = heir
    told = "".join(node.text for node in history.values() if _PREAMBLE in node.text)
    quotes = [
        f'<message id="{id}" from="{node.kind}">\n{node.text}\n</message>\n'
        for id, node in lost.items()
        if node.text and id not in told
    ]
    return "\n".join([_PREAMBLE, *quotes, ""]) if quotes else ""


def _history(nodes: dict[str, _Node]) -> dict[str, _Node]:
    """The newest message and its ancestors."""
    history: dict[str, _Node] = {}
    id = next((id for id in reversed(nodes) if nodes[id].kind in ("user", "assistant")), None)
    while id in nodes and id not in history:
        history[id] = nodes[id]
        id = nodes[id].parent
    return history
