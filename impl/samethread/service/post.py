"""Keeps a courier for each channel, so that no channel waits for another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from samethread.clock import Clock
from samethread.errors import Damaged
from samethread.service.courier import Courier, Notifier
from samethread.store import Store


class Channels(ABC):
    """Several notifiers. A notice is pending until each has accepted it."""

    @abstractmethod
    def current(self) -> Mapping[str, Notifier]:
        """One or more, each by the key under which the store keeps its progress."""


class Post:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        notify: Notifier | Channels,
        wake: Callable[[], None],
        fail: Callable[[Damaged], None],
    ) -> None:
        self._store, self._clock, self._wake, self._fail = store, clock, wake, fail
        self._channels: Callable[[], Mapping[str, Notifier]] = (
            notify.current if isinstance(notify, Channels) else lambda: {"": notify}
        )
        self._couriers: dict[str, Courier] = {}
        self._fewer = False
        """Whether a channel has gone, for which notices may have been waiting."""

    @property
    def busy(self) -> bool:
        return any(courier.busy for courier in self._couriers.values())

    @property
    def unsaved(self) -> bool:
        return self._fewer or any(courier.delivered for courier in self._couriers.values())

    def send(self) -> None:
        self._read_channels()
        for courier in self._couriers.values():
            courier.send()

    def tick(self, elapsed: float) -> None:
        if any(courier.retries_by(elapsed) for courier in self._couriers.values()):
            self._read_channels()  # The user may have mended or removed the one that failed.
        for courier in self._couriers.values():
            courier.tick(elapsed)

    def stop(self) -> None:
        for courier in self._couriers.values():
            courier.stop()

    def save(self) -> None:
        """Write the progress in the open transaction. Call `saved` once that is committed."""
        if not self.unsaved:
            return
        for channel, courier in self._couriers.items():
            if len(self._couriers) == 1:
                self._store.drop_notices(courier.delivered)
            else:
                self._store.accept_notices(channel, courier.delivered)
        if self._fewer or len(self._couriers) > 1:
            self._store.drop_accepted(list(self._couriers))

    def saved(self) -> None:
        self._fewer = False
        for courier in self._couriers.values():
            courier.delivered.clear()

    def _read_channels(self) -> None:
        channels = self._channels()
        for gone in self._couriers.keys() - channels.keys():
            self._couriers.pop(gone).stop()
            self._fewer = True
            self._wake()
        for key, notify in channels.items():
            if courier := self._couriers.get(key):
                courier.notify = notify
            else:
                courier = Courier(self._store, self._clock, key, notify, self._wake, self._fail)
                self._couriers[key] = courier
                courier.send()
