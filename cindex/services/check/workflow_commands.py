"""Formats diagnostics as workflow commands, which GitHub Actions shows as annotations.

The runner takes a line for a command if it starts with `::`, or else if it has `##[` anywhere. So
text from the checkout is only ever printed inside a command, and with its line breaks escaped.
"""

from cindex.base.report import Reporter
from cindex.services.check.diagnostics import Diagnostic

_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


class WorkflowReporter(Reporter):
    """Prints each warning as a command, because the runner also reads commands from stderr."""

    def warn(self, message: str) -> None:
        self.say(_command("warning", message, title="cindex"))


def annotation(diagnostic: Diagnostic) -> str:
    return _command(
        diagnostic.level,
        f"{diagnostic.message}\nfix: {diagnostic.fix}",
        file=diagnostic.path,
        line=diagnostic.line,
        col=diagnostic.column,
        title=f"cindex {diagnostic.category}",
    )


def _command(name: str, message: str, **properties: object) -> str:
    pairs = (f"{key}={str(value).translate(_IN_PROPERTIES)}" for key, value in properties.items())
    return f"::{name} {','.join(pairs)}::{message.translate(_IN_MESSAGES)}"
