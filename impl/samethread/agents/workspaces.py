"""The folder in which a run works."""

import os
from pathlib import Path

from samethread.runtime import Failed, Job
from samethread.tasks import STORE_NAME


class Workspaces:
    def __init__(self, data: Path) -> None:
        # For tasks with no workspace. Write access must not reach the store beside it.
        self._scratch = data.absolute() / "workspace"

    def of_new(self, job: Job) -> str:
        if not job.workspace:
            self._scratch.mkdir(parents=True, exist_ok=True)
        return _existing(job.workspace or str(self._scratch))

    def of(self, job: Job, recorded: str, made_by_us: bool) -> str:
        """For a conversation whose agent has recorded a folder."""
        if job.workspace or (made_by_us and self._is_scratch(Path(recorded))):
            return self.of_new(job)
        return _existing(recorded)

    def _is_scratch(self, folder: Path) -> bool:
        """Whether it is ours, or that of the data folder from which ours was copied or moved."""
        return folder.name == self._scratch.name and (
            folder == self._scratch.resolve()
            or folder.with_name(STORE_NAME).exists()
            or not folder.parent.exists()
        )


def _existing(workspace: str) -> str:
    if not (os.path.isabs(workspace) and os.path.isdir(workspace)):
        raise Failed(f"the workspace {workspace} is not the full path of a folder")
    return workspace
