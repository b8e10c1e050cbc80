"""Finding recipes by name or path, and following `base`."""

from pathlib import Path

from syntax_models.errors import InputError
from syntax_models.training.setting_types import checked
from syntax_models.training.settings import Settings, read_settings, suggestion

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled_recipes() -> dict[str, Path]:
    """The recipes that ship with the package, by name, such as `qcfg/pairs`."""
    folder = _PACKAGE / "recipes"
    if not folder.is_dir():  # A checkout keeps them beside src/.
        folder = _PACKAGE.parents[1] / "recipes"
    paths = {path.relative_to(folder).with_suffix(""): path for path in folder.rglob("*.yaml")}
    return {name.as_posix(): paths[name] for name in sorted(paths)}


def find_recipe(name: str | Path, folder: Path = Path(), origin: str = "") -> Path:
    """The file for a bundled name, or for a path that is relative to `folder`."""
    bundled = bundled_recipes()
    if str(name) in bundled:
        return bundled[str(name)]
    path = folder / Path(name).expanduser()
    if path.is_file():
        return path
    prefix = f"{origin}: " if origin else ""
    hint = suggestion(str(name), bundled, "/") or "; `syntax-models recipes` lists them"
    raise InputError(f"{prefix}{str(name)!r} is neither a file nor a bundled recipe{hint}")


def with_bases(settings: Settings, folder: Path = Path(), seen: tuple[Path, ...] = ()) -> Settings:
    """`settings` laid over those of its `base`, and of that recipe's base in turn."""
    own = dict(settings)
    base = own.pop("base", None)
    if base is None:
        return own
    path = find_recipe(checked("base", base, str), folder, base.origin)
    if path.resolve() in seen:
        raise InputError(f"{base.origin}: base leads back to {path}, which makes a loop")
    return with_bases(read_settings(path), path.parent, (*seen, path.resolve())) | own


def recipe_settings(name: str | Path) -> Settings:
    """All the settings of the recipe with this name or path, those of its bases included."""
    path = find_recipe(name)
    return with_bases(read_settings(path), path.parent, (path.resolve(),))
