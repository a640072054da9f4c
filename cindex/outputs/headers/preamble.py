"""Makes a header out of the text that comes before one `#include` line of a file.

Some headers, such as `.inc` and `-inl.h` files, rely on that text. They parse after this preamble.
"""

import re
from collections.abc import Mapping

from cindex.scan.directives import IF_KEYWORDS, Directive, split_code

_PUNCTUATOR = re.compile(r"[{}();]")
# This is matched against code without its string literals, so `extern "C"` appears as `extern`.
_SCOPE_OPENER = re.compile(r"(?:\bnamespace\s*(?P<namespace>[\w:]*)|\bextern)\s*$")


class SyntheticPreamble:
    def __init__(self, text: str, line: int, header_names: Mapping[int, str]) -> None:
        """`header_names` has an absolute path or a system header's name for each `#include` line.

        The preamble is saved in another directory, from which relative names would not be found.
        """
        lines = text.split("\n")[: line - 1]
        for number, name in header_names.items():
            if number <= len(lines):
                operand = f'"{name}"' if name.startswith("/") else f"<{name}>"
                lines[number - 1] = f"#include {operand}"
        self._text = "\n".join([*lines, ""])
        self._pragma_once = ""  # The text of that directive, which is left out.
        self._directives: dict[int, str] = {}  # The text of each directive to keep, by its offset.
        self._function_macros: set[str] = set()
        self._open_conditionals = 0
        self._open_scopes: list[str | None] = []
        """The names of the open namespaces, and None for each `extern "C"` block."""
        self._open_brackets = 0  # The nesting depth inside a function, a class or an initializer.
        self._declarations_end = 0  # The offset after the last complete declaration.
        self._scan()

    def text(self, *, with_code: bool) -> str:
        """The directives and, if `with_code`, the complete declarations. Open blocks are closed."""
        end = self._declarations_end if with_code else 0
        parts = [self._text[:end].replace(self._pragma_once, "")]
        parts += [directive for offset, directive in self._directives.items() if offset >= end]
        parts += ["#endif"] * self._open_conditionals
        if with_code and self._open_scopes:
            parts += ["#ifdef __cplusplus", "}" * len(self._open_scopes)]
            names = list(filter(None, self._open_scopes))  # The header expects to be inside these.
            parts += [f"using namespace {'::'.join(names[: n + 1])};" for n in range(len(names))]
            parts += ["#endif"]
        return "\n".join([*parts, ""])

    def empty_macro_definitions(self, header_text: str) -> str:
        """Empty definitions of the macros that an X-macro header calls, if inside brackets."""
        if not self._open_brackets:
            return ""
        invoked = re.findall(r"^[ \t]*(\w+)[ \t]*\(", header_text, re.MULTILINE)
        names = sorted(self._function_macros.intersection(invoked))
        return "".join(f"#undef {name}\n#define {name}(...)\n" for name in names)

    def _scan(self) -> None:
        offset, preceding_code = 0, ""
        for code, directive, end in split_code(self._text):
            position = 0
            for match in _PUNCTUATOR.finditer(code):
                self._track_nesting(match[0], preceding_code + code[position : match.start()])
                position, preceding_code = match.end(), ""
                if not self._open_brackets and match[0] != ")":
                    self._declarations_end = offset + position
            preceding_code += code[position:]
            if directive:
                self._add_directive(directive, offset + len(code), end)
            offset = end

    def _add_directive(self, directive: Directive, start: int, end: int) -> None:
        _, keyword, argument = directive
        if keyword == "pragma" and argument == "once":
            self._pragma_once = self._text[start:end]
        elif not (keyword == "include" and self._open_brackets):  # In brackets it is a fragment.
            self._directives[start] = self._text[start:end]
        if keyword == "define" and (macro := re.match(r"(\w+)\(", argument)):
            self._function_macros.add(macro[1])
        self._open_conditionals += (keyword in IF_KEYWORDS) - (keyword == "endif")

    def _track_nesting(self, punctuator: str, preceding_code: str) -> None:
        may_open_scope = punctuator == "{" and not self._open_brackets
        if may_open_scope and (scope := _SCOPE_OPENER.search(preceding_code)):
            self._open_scopes.append(scope["namespace"])
        elif punctuator in "{(":
            self._open_brackets += 1
        elif punctuator in "})" and self._open_brackets:
            self._open_brackets -= 1
        elif punctuator == "}" and self._open_scopes:
            self._open_scopes.pop()
