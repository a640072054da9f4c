"""The one exception that users see."""


class CindexError(Exception):
    """The job can't be done. The command line prints both parts and exits with 2."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause}\n{self.next_step}"
