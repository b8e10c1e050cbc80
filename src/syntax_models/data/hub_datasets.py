"""Hugging Face data sets: on the Hub, in a folder, or in memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from syntax_models.data.text import FilePath
from syntax_models.errors import InputError

_SPLIT_NAMES = {
    "train": ("train",),
    "validation": ("validation", "valid", "dev", "val"),
    "test": ("test",),
}
# Their loaders read `null` as missing and `007` as 7, and merge rows at a quote.
_READ_BY_US = ("csv", "json", "text")


class Files(tuple[str, ...]):
    """A split that is left as its files, for this package's readers."""


def open_dataset(
    name: FilePath, config: str | None = None, revision: str | None = None
) -> Mapping[str, Any]:
    """Each split of a Hub id or of a folder, as a `Dataset` or as `Files`."""
    import datasets  # It is slow to import.

    folder = Path(name).expanduser()
    if folder.is_file():
        raise InputError(f"{name}: this is one file, not a data set. Give it as --train-file.")
    try:
        if (folder / datasets.config.DATASETDICT_JSON_FILENAME).is_file():
            return datasets.DatasetDict.load_from_disk(str(folder))
        if (folder / datasets.config.DATASET_STATE_JSON_FILENAME).is_file():
            return {"train": datasets.Dataset.load_from_disk(str(folder))}
        place = str(folder if folder.is_dir() else name)
        builder = datasets.load_dataset_builder(place, config, revision=revision)
        if builder.name not in _READ_BY_US:
            builder.download_and_prepare()
            return builder.as_dataset()
        download = datasets.DownloadManager().download
        splits = builder.config.data_files.items()
        return {str(split): Files(download(list(files))) for split, files in splits}
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise InputError(f"{name}: cannot be read as a folder or a Hub data set: {cause}") from None


def split_names(dataset: Mapping[str, Any], name: str) -> dict[str, str]:
    """What a data set calls each of `train`, `validation` and `test`, where it has them."""
    found = {
        split: next((other for other in others if other in dataset), "")
        for split, others in _SPLIT_NAMES.items()
    }
    if not found["train"]:
        raise InputError(f"{name} has no split 'train'; it has: {', '.join(dataset) or 'none'}")
    return {split: own for split, own in found.items() if own}
