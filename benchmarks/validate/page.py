"""The figures of docs/validation.md, which stand between marker comments."""

from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/validation.md"


def with_block(page: str, name: str, text: str) -> str:
    """The page, with this text between `<!-- name -->` and `<!-- /name -->`."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    start, end = page.index(opening) + len(opening), page.index(closing)
    return f"{page[:start]}\n\n{text.strip()}\n\n{page[end:]}"


def write_block(name: str, text: str) -> None:
    PAGE.write_text(with_block(PAGE.read_text("utf-8"), name, text), "utf-8")
