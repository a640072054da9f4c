"""`cindex op` prints the chain from a Python function to its kernels."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace

from cindex.api import NothingFound, OperatorChain, open_index
from cindex.cli.checkout import find_workspace
from cindex.cli.query import as_json


def add_arguments(parser: ArgumentParser) -> None:
    forms = "a Python name, an operator, a kernel, or FILE:LINE:COLUMN in Python, YAML or C++"
    parser.add_argument("subject", metavar="NAME", help=forms)
    parser.add_argument("--backend", metavar="NAME", help="only the kernels of this backend")
    parser.add_argument("--config", metavar="NAME", help="only the results of this configuration")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    with open_index(find_workspace(arguments), arguments.config) as index:
        try:
            chain = index.operator(arguments.subject, arguments.backend)
        except NothingFound as reason:
            chain = OperatorChain([], [str(reason)])
        notes = [*chain.notes, index.staleness_warning()]
        if not any(each.role == "kernel" for each in chain.steps):
            notes.append(index.unread_file_warning())
    if arguments.json:
        print(json.dumps(list(map(as_json, chain.steps))))
    else:
        current_directory = os.path.join(os.getcwd(), "")
        for step in chain.steps:
            file = step.file.removeprefix(current_directory)
            print(f"{file}:{step.line}:{step.column}: {step.describe()}")
    sys.stdout.flush()
    for note in filter(None, notes):
        print(note, file=sys.stderr)
    return 0 if chain.steps else 1
