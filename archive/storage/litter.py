"""The files and folders that operating systems, NAS boxes and photo programs leave among the photos."""

TABLE_EXTRAS = "_photoray"  # inside every table; it holds the thumbnails
_CACHES = {"@eadir", "__macosx", "$recycle.bin", "#recycle", "#snapshot", "@recycle", "@__thumb", TABLE_EXTRAS}
_SYSTEM = {"thumbs.db", "desktop.ini", "lost+found", "system volume information"}


def is_hidden(name: str) -> bool:
    """Whether a folder of this name is left out of listings."""
    name = name.lower()
    return (name.startswith(".") and name not in (".", "..")) or name in _CACHES or name.endswith((".lrdata", ".lance"))


def is_litter(name: str) -> bool:
    """A folder that holds nothing else counts as empty: these turn up in the mount point of an absent disk."""
    return is_hidden(name) or name.lower() in _SYSTEM
