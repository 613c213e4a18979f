"""`python -m samethread_conformance.specification docs` writes the page into that folder."""

from pathlib import Path

import click

from samethread_conformance.specification.page import page


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Write specification.md into FOLDER."""
    (folder / "specification.md").write_text(page(), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
