"""How large a file may be. Each limit is far above real use, and stops a runaway file early."""

from typing import Any

MAX_ROWS = 20_000_000
MAX_QUESTIONS = 1_000_000
MAX_ROW_CHARACTERS = 64 << 20
MAX_NESTING = 64
MAX_SHEET_ROWS, MAX_SHEET_CELL_CHARACTERS = 1_048_576, 32_767  # Excel's own


def most_unpacked_bytes(packed: int) -> int:
    """Real tables shrink 5 to 50 times."""
    return min(32 << 30, max(512 << 20, 200 * packed))


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nests = [nest for nest in level if isinstance(nest, dict | list)]
        if not nests:
            return False
        level = [inner for nest in nests for inner in (nest.values() if isinstance(nest, dict) else nest)]
    return True
