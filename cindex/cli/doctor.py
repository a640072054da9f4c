"""`cindex doctor`."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from cindex.base.report import Reporter
from cindex.cli.options import add_settings, sources_of, workspace_of
from cindex.hosts.selection import REMOTE_SETTINGS, host_for
from cindex.services.doctor import ToolStatus, check_tools


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if something that this checkout needs is missing."
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "python", "libclang", *REMOTE_SETTINGS, "path_map")


def run(arguments: Namespace) -> int:
    report, workspace = Reporter(), workspace_of(arguments)
    settings = sources_of(arguments, report).settings
    host = host_for(workspace, settings, report)
    try:
        host.require_reachable()
        findings = list(check_tools(host, settings, workspace.root))
    finally:
        host.stop()
    if host.is_remote:
        report.say(f"The toolchain is {host.description}.")
    if arguments.json:
        print(json.dumps([_as_json(finding) for finding in findings], indent=2))
    else:
        width = max(len(finding.name) for finding in findings)
        for finding in findings:
            print(f"{finding.name:{width}}  {_describe(finding)}")
    return int(any(finding.required and not finding.path for finding in findings))


def _describe(finding: ToolStatus) -> str:
    if finding.path:
        return f"{finding.version or 'found':9} {finding.path}"
    state = "MISSING" if finding.required else "missing"
    return f"{state:9} needed for {finding.purpose}: {finding.fix}"


def _as_json(finding: ToolStatus) -> dict[str, object]:
    found = finding.path is not None
    return {**asdict(finding), "found": found, "fix": None if found else finding.fix}
