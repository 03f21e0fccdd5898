"""The errors that photoray raises on purpose."""


class PhotorayError(Exception):
    """A problem the user can fix. The message says what was wrong, where, and what to do."""


class UsageError(PhotorayError):
    """An argument or option that cannot be right."""


class NotInTableError(PhotorayError):
    """The table has no row with this URI."""


class PhotoError(PhotorayError):
    """One file could not be read. A transient fault may pass; any other lasts until the file changes."""

    def __init__(self, reason: str, transient: bool = False) -> None:
        super().__init__(reason)
        self.transient = transient

    def __reduce__(self) -> tuple[type["PhotoError"], tuple[str, bool]]:
        return PhotoError, (str(self), self.transient)
