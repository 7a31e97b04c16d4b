import sys
from pathlib import Path
from typing import Annotated

import typer


def download(
    folder: Annotated[Path, typer.Argument(help="Where to unpack it.")] = Path("dcase"),
    evaluation: Annotated[
        bool, typer.Option("--evaluation", help="The evaluation set, not the development set.")
    ] = False,
    server: Annotated[
        str, typer.Option(metavar="URL", help="Zenodo, or a mirror with its paths.")
    ] = "https://zenodo.org",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask about the licence.")] = False,
) -> None:
    """Fetch DCASE 2018 Task 5, the papers' data. Run again, it goes on where it stopped."""
    if not server.startswith(("http://", "https://")):
        raise typer.BadParameter("give an http:// or https:// address.", param_hint="--server")
    from domact_training.data import dcase
    from domact_training.data.download import archives_of, download, licence_notice

    data_set = dcase.EVALUATION if evaluation else dcase.DEVELOPMENT
    archives = archives_of(data_set)
    print(licence_notice(archives), flush=True)
    if not yes and sys.stdin.isatty():
        typer.confirm("Download them on those terms?", abort=True)
    download(archives, folder, server)
    print(f"the data set is in {folder / data_set}")
