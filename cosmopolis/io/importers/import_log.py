"""The warnings of one import, grouped so that 500 files with the same fault give one message."""

from collections.abc import Iterable

MAX_LISTED = 12


def format_list(items: Iterable[str], limit: int = MAX_LISTED) -> str:
    """Return the distinct `items`, separated by commas, with a count in place of those beyond `limit`."""
    distinct = [item if len(item) <= 100 else f"{item[:99]}…" for item in dict.fromkeys(items)]
    return ", ".join(distinct[:limit]) + (f" and {len(distinct) - limit} more" if len(distinct) > limit else "")


class ImportLog:
    def __init__(self) -> None:
        self._items_by_template: dict[str, list[str]] = {}

    def add_warning(self, template: str, *items: str) -> None:
        """Add a warning. The `items` of all warnings with the same `template` are listed in place of its {}."""
        self._items_by_template.setdefault(template, []).extend(items)

    def list_messages(self) -> list[str]:
        return [
            template.replace("{}", format_list(items), 1) if items else template
            for template, items in self._items_by_template.items()
        ]
