"""`syntax-models download`: fetch a public data set of pairs."""

from pathlib import Path
from typing import Annotated

import typer

from syntax_models.data.catalog import DATASETS
from syntax_models.data.download import download_dataset


def download(
    name: Annotated[str | None, typer.Argument(help="A data set; leave out to list them.")] = None,
    data_dir: Annotated[Path, typer.Option(help="The folder to give to `train`.")] = Path("data"),
) -> None:
    """Fetch a public data set of pairs, and check it."""
    if name is None:
        width = max(map(len, DATASETS))
        for known, dataset in DATASETS.items():
            if dataset.files:
                print(f"{known:<{width}}  {dataset.title}. {dataset.credit}. {dataset.licence}")
        return
    for path, fetched in download_dataset(name, data_dir).items():
        print(f"{'Fetched' if fetched else 'Already had'} {path}")
    dataset = DATASETS[name]
    print(f"{dataset.title} is by {dataset.credit}. Licence: {dataset.licence}.")
    if dataset.caution:
        print(dataset.caution)
    print(f"Use it with --data-dir {data_dir}")
