"""The exception for failures that are reported to the user."""


class CindexError(Exception):
    """A command cannot do its job. `main` prints the cause and the next step, and returns 2."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause}\n{self.next_step}"
