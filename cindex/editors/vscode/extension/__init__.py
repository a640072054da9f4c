"""Packs and installs the VS Code extension that starts `cindex lsp`.

The extension is `extension.js` and `connection.js`, and has no npm dependencies. It holds the
command that starts cindex, so no setting of a checkout can make it run another program.
"""

import io
import json
import os
import shutil
import zipfile
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import cache_directory, digest, write_if_changed
from cindex.base.report import Reporter, last_line
from cindex.editors.programs import cindex_command
from cindex.hosts import LocalHost
from cindex.workspace.checkout import Workspace

EXTENSION_ID = "cindex.cindex"

_DIRECTORY = Path(__file__).parent
_SOURCES = ("package.json", "extension.js", "connection.js")
_TIMEOUT_SECONDS = 120
_CONTENT_TYPES = """\
<?xml version="1.0" encoding="utf-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension=".js" ContentType="application/javascript"/>
  <Default Extension=".json" ContentType="application/json"/>
  <Default Extension=".vsixmanifest" ContentType="text/xml"/>
</Types>
"""
_VSIX_MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata>
    <Identity Language="en-US" Id="cindex" Version="{version}" Publisher="cindex"/>
    <DisplayName>cindex</DisplayName>
  </Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Dependencies/>
  <Assets>
    <Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json"/>
  </Assets>
</PackageManifest>
"""


def find_code(workspace: Workspace, chosen: str | None) -> str | None:
    """VS Code's command line program. `chosen` is the value of --code."""
    if not chosen:
        # PATH may name a directory of the checkout, such as `.`, or one that direnv has added.
        directories = (each for each in os.get_exec_path() if os.path.isabs(each))
        outside = (each for each in directories if not _is_in_checkout(workspace, each))
        return shutil.which("code", path=os.pathsep.join(outside))
    if found := shutil.which(chosen):
        return os.path.abspath(found)
    raise CindexError(
        f"There is no program {chosen}.",
        "Give --code the editor's command, such as codium, or `none` to install no extension.",
    )


def install_extension(code: str | None, report: Reporter) -> None:
    """Installs the extension with the program `code`, or else says how to install it by hand."""
    package, version = pack_extension()
    by_hand = f'run "Extensions: Install from VSIX..." in VS Code, and choose {package}'
    if not code:
        report.warn(
            f"there is no `code` on PATH to install cindex's extension. To go from Python to "
            f"kernels, name the editor's command with --code PROGRAM, or {by_hand}"
        )
        return
    host = LocalHost()  # The editor is local, wherever the toolchain is.
    listed = host.run([code, "--list-extensions", "--show-versions"], timeout=_TIMEOUT_SECONDS)
    if f"{EXTENSION_ID}@{version}" in listed.output.split():
        return
    # --force allows a lower version, which a changed extension may have.
    command = [code, "--install-extension", str(package), "--force"]
    if (result := host.run(command, timeout=_TIMEOUT_SECONDS)).ok:
        report.say(f"Installed the extension {EXTENSION_ID}")
    else:
        reason = last_line(result.output) or f"exit status {result.status}"
        report.warn(f"{code} could not install cindex's extension ({reason}). Instead, {by_hand}")


def pack_extension() -> tuple[Path, str]:
    """Writes the .vsix file to the user's cache. Returns its path and the extension's version."""
    files = {name: (_DIRECTORY / name).read_text() for name in _SOURCES}
    files["command.json"] = json.dumps(cindex_command())
    # VS Code may refuse to replace a version that is running, so new content gets a new version.
    version = f"1.0.{int(digest(json.dumps(files).encode()), 16) % 10**9}"
    files["package.json"] = json.dumps(json.loads(files["package.json"]) | {"version": version})
    members = {
        "[Content_Types].xml": _CONTENT_TYPES,
        "extension.vsixmanifest": _VSIX_MANIFEST.format(version=version),
        **{f"extension/{name}": text for name, text in files.items()},
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            member = zipfile.ZipInfo(name)  # Its fixed date makes the archive reproducible.
            member.external_attr = 0o100644 << 16
            archive.writestr(member, text)
    package = cache_directory() / "cindex.vsix"
    write_if_changed(package, content.getvalue())
    return package, version


def _is_in_checkout(workspace: Workspace, directory: str) -> bool:
    return workspace.contains(os.path.join(os.path.realpath(directory), ""))
