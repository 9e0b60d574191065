"""The shipped catalog, from a JSON copy while that matches the YAML. Parsing YAML would slow every command's start."""

import hashlib
from functools import cache
from pathlib import Path

from audits.catalog.schema import Catalog

DATA = Path(__file__).parent / "data"


@cache
def load_catalog() -> Catalog:
    """The shipped catalog. Every caller gets the same object, so never change its lists or dicts."""
    return load_folder(DATA)


def load_folder(folder: Path) -> Catalog:
    try:
        return Catalog.model_validate_json(copy_path(folder).read_bytes())
    except (OSError, ValueError):
        return _from_yaml(folder)


def copy_path(folder: Path) -> Path:
    """Named by the digest of the YAML, so that no copy outlives an edit."""
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(folder.glob("*.yaml"))))
    return folder / f"parsed-{digest.hexdigest()[:16]}.json"


def write_copy(folder: Path = DATA) -> None:
    """Only a catalog that passes every check gets one."""
    text = _from_yaml(folder).model_dump_json(exclude_defaults=True)
    for outdated in folder.glob("parsed-*.json"):
        outdated.unlink()
    copy_path(folder).write_text(f"{text}\n", encoding="utf-8")


def _from_yaml(folder: Path) -> Catalog:
    from audits.catalog.loader import read_catalog

    return read_catalog(folder)
