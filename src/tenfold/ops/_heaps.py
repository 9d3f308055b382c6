"""Binary heaps for native loops. On top is the highest key, and of equal keys the lowest item."""

from typing import Any

Heap = tuple[Any, Any]  # vectors of keys and of items


def _precedes(key: float, item: int, other_key: float, other_item: int) -> bool:
    return (key > other_key) | ((key == other_key) & (item < other_item))


def sink(heap: Heap, size: int, key: float, item: int, place: int = 0) -> None:
    """Replaces the entry at `place`."""
    keys, items = heap
    child = 2 * place + 1
    while child < size:
        if child + 1 < size:
            child += int(_precedes(keys[child + 1], items[child + 1], keys[child], items[child]))
        if not _precedes(keys[child], items[child], key, item):
            break
        keys[place], items[place] = keys[child], items[child]
        place, child = child, 2 * child + 1
    keys[place], items[place] = key, item


def arrange(heap: Heap, size: int) -> None:
    keys, items = heap
    for i in range(size // 2):
        place = size // 2 - 1 - i
        sink(heap, size, keys[place], items[place], place)


def pop(heap: Heap, size: int) -> int:
    """Moves the top to just beyond the heap's end, and returns the new size."""
    keys, items = heap
    key, item = keys[0], items[0]
    sink(heap, size - 1, keys[size - 1], items[size - 1])
    keys[size - 1], items[size - 1] = key, item
    return size - 1
