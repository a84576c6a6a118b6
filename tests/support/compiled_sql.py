"""One cache of compiled SQL for all engines. Each command opens its own, and would spend a fifth of its time
compiling what the last one compiled."""

from sqlalchemy import Engine, event
from sqlalchemy.util import LRUCache


class _ByDialectName(LRUCache):
    """SQLAlchemy's keys begin with the engine's own dialect object."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


_CACHE = _ByDialectName(5000)


@event.listens_for(Engine, "engine_connect")
def _share(connection):
    connection.execution_options(compiled_cache=_CACHE)
