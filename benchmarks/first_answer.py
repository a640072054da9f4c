"""Times how soon `cindex def` finds random functions while a cold build is running.

The functions are chosen from the text of the sources, because there is no index yet. The finished
index then judges the answers.
"""

import random
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from measure import cindex_json, project_sources

_SECONDS_BETWEEN_QUERIES = 1
# A return type at the start of a line, the name, the parameters and a body.
_FUNCTION = re.compile(r"^\w[\w:<>,*& ]*[ *&]((?:\w+::)*\w+)\([^;{}()]*\)[\w\s]*\{", re.MULTILINE)

_Places = set[tuple[str, int]]


class Function(NamedTuple):
    name: str
    source: Path


def random_functions(root: Path, count: int, seed: int) -> list[Function]:
    """One function from each of `count` random sources."""
    generator, sources = random.Random(seed), sorted(project_sources(root))
    generator.shuffle(sources)
    functions: list[Function] = []
    for source in sources:
        if len(functions) == count:
            break
        if names := _FUNCTION.findall(source.read_text(errors="replace")):
            functions.append(Function(generator.choice(names), source.resolve()))
    return functions


class FirstAnswers:
    """Asks for all the functions, again and again, from the start of the `with` block."""

    def __init__(self, root: Path, functions: list[Function]) -> None:
        self._root, self._functions = root, functions
        self.answers: dict[Function, tuple[float, _Places]] = {}
        """The first answer with a definition in the function's source, and its time."""
        self._done, self._thread = threading.Event(), threading.Thread(target=self._ask)

    def __enter__(self) -> "FirstAnswers":
        self._started = time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._duration = time.monotonic() - self._started
        self._done.set()
        self._thread.join()

    def judged_seconds(self) -> list[float]:
        """The time to each right answer: one with all that the finished index has in the source,
        and with nothing that it lacks. Without such an answer, the whole block's time counts."""
        times = []
        for function in self._functions:
            final = self._definitions(function)
            if not (expected := _in_source(final, function)):
                print(f"  {function.name} is left out: the finished index lacks it too")
                continue
            seconds, answer = self.answers.get(function, (self._duration, final))
            times.append(seconds if expected <= answer <= final else self._duration)
            counts = f"{len(answer & final)} of its {len(final)} definitions"
            print(f"  def {function.name}: right after {times[-1]:.1f} s, with {counts}")
        return times

    def _ask(self) -> None:
        while waiting := [each for each in self._functions if each not in self.answers]:
            for function in waiting:
                if _in_source(answer := self._definitions(function), function):
                    seconds = time.monotonic() - self._started
                    self.answers[function] = seconds, answer
                    print(f"  def {function.name}: answered after {seconds:.1f} s", flush=True)
            # Ever less often, as a function in an inactive `#if` branch is never found.
            elapsed = time.monotonic() - self._started
            if self._done.wait(max(_SECONDS_BETWEEN_QUERIES, elapsed / 50)):
                return

    def _definitions(self, function: Function) -> _Places:
        with suppress(ValueError):  # Until the build has created the index, there is no JSON.
            found = cindex_json(self._root, "def", function.name)
            return {(each["file"], each["line"]) for each in found}
        return set()


def _in_source(places: _Places, function: Function) -> _Places:
    return {(file, line) for file, line in places if file == str(function.source)}
