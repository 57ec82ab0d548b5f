"""The one error that users are meant to see."""

from os import PathLike


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where known, the file and line."""

    def __init__(
        self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = "" if path is None else f"{path}: " if line is None else f"{path}, line {line}: "
        super().__init__(place + cause)
