"""`cindex doctor`: prints the version and path of each tool, or how to install the tool."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from cindex.base.report import Reporter
from cindex.cli.checkout import find_workspace
from cindex.cli.options import add_setting_flags, load_settings_sources
from cindex.hosts.selection import REMOTE_SETTINGS, host_for
from cindex.services.doctor import ToolStatus, check_tools


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if something that this checkout needs is missing."
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_setting_flags(parser, "python", "libclang", *REMOTE_SETTINGS, "path_map")


def run(arguments: Namespace) -> int:
    report, workspace = Reporter(), find_workspace(arguments)
    settings = load_settings_sources(arguments, report).settings
    host = host_for(workspace, settings, report)
    try:
        host.require_reachable()
        tools = list(check_tools(host, settings, workspace.root))
    finally:
        host.stop()
    if any(getattr(settings, name) for name in REMOTE_SETTINGS):
        report.say(f"The toolchain is {host.location_phrase}.")
    if arguments.json:
        print(json.dumps([_as_json(tool) for tool in tools], indent=2))
    else:
        width = max(len(tool.name) for tool in tools)
        for tool in tools:
            print(f"{tool.name:{width}}  {_describe(tool)}")
    return int(any(tool.required and not tool.path for tool in tools))


def _describe(tool: ToolStatus) -> str:
    if tool.path:
        return f"{tool.version or 'found':9} {tool.path}"
    state = "MISSING" if tool.required else "missing"
    return f"{state:9} needed for {tool.purpose}: {tool.fix}"


def _as_json(tool: ToolStatus) -> dict[str, object]:
    found = tool.path is not None
    return {**asdict(tool), "found": found, "fix": None if found else tool.fix}
