"""Keeps tasks' transcripts from Claude Code's clean-up, which deletes those that lie unused.

Each gets a second name in our data folder. That is a hard link, so it also has what the user adds.
"""

import os
import shutil
import time
from pathlib import Path

from samethread.agents.claude.home import Home, Transcript
from samethread.runtime import Failed, NotEligible

_DAY = 24 * 60 * 60


class Keeper:
    def __init__(self, home: Home, data: Path) -> None:
        self._home = home
        self._folder = data.absolute() / "claude-transcripts"

    def keep(self, transcript: Transcript) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _mirror(transcript.path, self._folder / transcript.path.parent.name / transcript.path.name)

    def transcript(self, conversation: str) -> Transcript:
        """The transcript, put back first if it was the clean-up that deleted it."""
        try:
            return self._home.transcript(conversation)
        except NotEligible:
            for kept in self._folder.glob("*/*.jsonl"):
                if kept.stem == conversation.lower():
                    self._settle(kept)
        return self._home.transcript(conversation)

    def _settle(self, kept: Path) -> None:
        try:
            if time.time() - kept.stat().st_mtime < self._home.retention_days() * _DAY:
                kept.unlink()  # It is too new for the clean-up, so the user deleted it.
                return
            original = self._home.path / "projects" / kept.parent.name / kept.name
            _mirror(kept, original)
            original.touch()
        except OSError as error:
            raise Failed(f"cannot restore the transcript {kept}: {error}") from None


def _mirror(source: Path, target: Path) -> None:
    """Give the target the source's content and age, in one step."""
    if target.exists() and target.samefile(source):
        return
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    try:
        os.link(source, partial)
    except OSError:  # They are on two file systems, or on one without links.
        shutil.copy2(source, partial)
    partial.replace(target)
