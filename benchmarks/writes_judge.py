"""Compares `cindex refs --writes` with clang-query's AST matchers, on random fields.

clang-query parses every file that spells a field's name, so the index has no say in where it looks.
"""

import argparse
import json
import os
import random
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import cindex

_Place = tuple[str, int]
_MAX_FILES_FOR_A_FIELD = 8
_ASSIGNING = '"++", "--", "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="'
_WRITABLE = "lValueReferenceType(pointee(unless(isConstQualified())))"


def matchers(field: str, label: str) -> list[str]:
    """Each binds the field's use to a name that starts with `write` or with `possible`."""
    declaration = f'fieldDecl(hasName("::{field}"))'

    def use(kind: str) -> str:
        """The field, or a member or an element of it."""
        whole = whole_or_part = f'memberExpr(member({declaration})).bind("{kind}{label}")'
        for _ in range(2):
            inner = f"expr(ignoringParenImpCasts({whole_or_part}))"
            member = (
                f"memberExpr(unless(isArrow()), member(fieldDecl()), hasObjectExpression({inner}))"
            )
            array = f"ignoringParenImpCasts(expr(hasType(arrayType()), {whole_or_part}))"
            whole_or_part = f"expr(anyOf({whole}, {member}, arraySubscriptExpr(hasBase({array}))))"
        return f"ignoringParens({whole_or_part})"

    written, handed_out = use("write"), use("possible")
    return [
        f"binaryOperator(isAssignmentOperator(), hasLHS({written}))",
        f'unaryOperator(hasAnyOperatorName("++", "--"), hasUnaryOperand({written}))',
        f"cxxOperatorCallExpr(hasAnyOverloadedOperatorName({_ASSIGNING}),"
        f" hasArgument(0, {written}))",
        f'cxxCtorInitializer(isWritten(), forField({declaration})).bind("initializer{label}")',
        f'unaryOperator(hasOperatorName("&"), hasUnaryOperand({handed_out}),'
        " hasType(pointerType(pointee(unless(isConstQualified())))),"
        " unless(hasParent(castExpr(hasType(pointsTo(isConstQualified()))))))",
        f"callExpr(forEachArgumentWithParam(expr(unless(implicitCastExpr()), {handed_out}),"
        f" parmVarDecl(hasType(hasCanonicalType({_WRITABLE})))))",
        f"varDecl(unless(isImplicit()), hasType({_WRITABLE}), hasInitializer({handed_out}))",
    ]


def run_matchers(
    program: str, root: Path, file: str, fields: dict[int, str]
) -> dict[tuple[str, int], set[_Place]]:
    """By `write` or `possible` and by the field's number, the lines that have its name."""
    commands = ["set bind-root false", "set output diag"]
    commands += [
        f"match {m}" for number, name in fields.items() for m in matchers(name, str(number))
    ]
    ran = subprocess.run(
        [program, "-p", root, "--extra-arg=-w", file, *(f"-c={each}" for each in commands)],
        capture_output=True,
        text=True,
        errors="replace",
        check=True,
    )
    found = defaultdict(set)
    bindings = re.findall(r'^(.+):(\d+):\d+: note: "(\D+)(\d+)" binds here', ran.stdout, re.M)
    for path, line, kind, number in bindings:
        name = fields[int(number)].rpartition("::")[2]
        lines = Path(path).read_text(errors="replace").split("\n")[int(line) - 1 :]
        # The note is at the start of the expression, which may be lines above the name.
        below = next((n for n, text in enumerate(lines) if re.search(rf"\b{name}\b", text)), 0)
        kind = "possible" if kind == "possible" else "write"
        found[kind, int(number)].add((os.path.realpath(path), int(line) + below))
    return found


def sample_fields(root: Path, files: list[str], count: int, seed: int) -> dict[str, list[str]]:
    """Random fields, each with the files that spell its name."""
    spelled_in = defaultdict(list)
    for file in files:
        for name in set(re.findall(r"\w+", Path(file).read_text(errors="replace"))):
            spelled_in[name].append(file)
    index, generator = cindex.open(root).filtered(kind="field"), random.Random(seed)
    fields = sorted({each.name for file in files for each in index.outline(file)})
    generator.shuffle(fields)
    spelled = ((each, spelled_in[each.rpartition("::")[2]]) for each in fields if "(" not in each)
    return dict([each for each in spelled if 1 < len(each[1]) <= _MAX_FILES_FOR_A_FIELD][:count])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--clang-query", default="clang-query-22")
    parser.add_argument("--sample", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    entries = json.loads((root / "compile_commands.json").read_bytes())
    files = sorted(e["file"] for e in entries if Path(e["file"]).is_relative_to(root))
    fields = sample_fields(root, files, arguments.sample, arguments.seed)
    matched: dict[tuple[str, int], set[_Place]] = defaultdict(set)
    for file in sorted({file for each in fields.values() for file in each}):
        wanted = {number: name for number, name in enumerate(fields) if file in fields[name]}
        for key, places in run_matchers(arguments.clang_query, root, file, wanted).items():
            matched[key] |= places
    index, totals = cindex.open(root), Counter[str]()
    for number, name in enumerate(fields):
        results = index.references(name, writes=True)
        certain = {(each.file, each.line) for each in results if not each.via}
        listed = {(each.file, each.line) for each in results}
        writes, possible = matched["write", number], matched["possible", number] - certain
        differences = {
            "writes missed": writes - certain,
            "writes that no matcher found": certain - writes,
            "possible writes missed": possible - listed,
        }
        totals.update({"writes": len(writes), "possible writes": len(possible)})
        totals.update({"other possible writes": len(listed - certain - possible)})
        totals.update({label: len(places) for label, places in differences.items()})
        print(name, len(writes), *(f"{k}: {sorted(v)}" for k, v in differences.items() if v))
    print(*(f"{count} {label}" for label, count in totals.items()), sep="\n")


if __name__ == "__main__":
    main()
