from tests.scheduler.conftest import rig

__all__ = ["rig"]
