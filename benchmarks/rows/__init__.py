"""The rows of the tables. Each function measures a few that belong together."""

from collections.abc import Callable, Iterator

from benchmarks.figures import Figure
from benchmarks.rows import features, kit, million, peers

ROWS: dict[str, Callable[[], Iterator[Figure]]] = {
    "throughput": peers.throughput,
    "creation": peers.creation,
    "lateness": peers.lateness,
    "million": million.million,
    "kit": kit.in_process,
    "stdio": kit.over_stdio,
    "checker": kit.checker,
    "cores": kit.cores,
    "later-runs": features.later_runs,
    "downtime": features.downtime,
    "notices": features.notices,
    "files": features.files,
    "conversation": features.conversation,
    "trace": features.long_trace,
}
