"""Which bundle a home runs. It keeps a copy, so that an upgrade can never strand its lessons."""

import shutil
from pathlib import Path

from domact_edge.home.store import Store
from domact_edge.models.bundle import MANIFEST, Bundle

COPY = "bundle"


def choose_bundle(store: Store, offered: Bundle) -> tuple[Bundle, str | None]:
    """The one offered, unless it cannot read what the home has learned; and if so, a notice."""
    if store.folder is None:
        return offered, None
    copy = store.folder / COPY
    own = Bundle(copy) if (copy / MANIFEST).exists() else None
    if own and own.manifest.features != offered.manifest.features:
        taught = [name for (name,) in store.db.execute("SELECT DISTINCT activity FROM lessons")]
        if taught or store.db.execute("SELECT 1 FROM clusters").fetchone():
            return own, (
                f"staying with the bundle {own.id}, since {offered.id} uses other features; to "
                f"switch, run `domact-edge forget --everything`, restart, and teach again: "
                f"{', '.join(taught) or 'nothing'}"
            )
        if store.writable:
            with store.db:
                store.db.execute("DELETE FROM examples")
    if store.writable and (own is None or own.manifest != offered.manifest):
        _replace(copy, offered)
    return offered, None


def _replace(copy: Path, bundle: Bundle) -> None:
    files = {name: bundle.read(name) for name in bundle.manifest.checksums}
    unfinished = copy.with_suffix(".new")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    unfinished.chmod(0o770)  # the service and its group take turns to write a home
    for name, content in files.items():
        (unfinished / Path(name).name).write_bytes(content)
    bundle.manifest.write(unfinished)
    shutil.rmtree(copy, ignore_errors=True)
    unfinished.rename(copy)
