"""How `cindex ide vscode` packs and installs its extension. tests/servers/ runs the extension."""

import json
import os
import re
import zipfile
from xml.etree import ElementTree

from support import write_script

from cindex.base.report import Reporter
from cindex.editors.programs import cindex_command
from cindex.editors.vscode import extension
from cindex.editors.vscode.extension import find_code, install_extension, pack_extension
from cindex.workspace.checkout import Workspace

PYTHON_PROJECT = "//- ext.c\n#include <Python.h>\n"


def logging_code(path, script=""):
    """Stands in for `code`, and logs its arguments beside itself."""
    return write_script(path, f'echo "$*" >> "$0.log"\n{script}')


def test_the_package_has_its_manifests_and_the_command_that_starts_cindex(monkeypatch):
    package, version = pack_extension()
    with zipfile.ZipFile(package) as archive:
        manifest = json.loads(archive.read("extension/package.json"))
        identity = ElementTree.fromstring(archive.read("extension.vsixmanifest")).find(
            ".//{*}Identity"
        )
        assert os.path.normpath(f"extension/{manifest['main']}") in archive.namelist()
        assert json.loads(archive.read("extension/command.json")) == cindex_command()
    assert f"{manifest['publisher']}.{manifest['name']}" == extension.EXTENSION_ID
    assert manifest["version"] == identity.get("Version") == version
    assert "contributes" not in manifest  # So no setting of a checkout can name a program.
    monkeypatch.setattr(extension, "cindex_command", lambda: ["/moved/cindex"])
    assert pack_extension()[1] != version


def test_a_python_project_gets_the_extension_unless_that_is_turned_off(project, tmp_path):
    code = logging_code(tmp_path / "bin/code")
    log = tmp_path / "bin/code.log"
    environment = {**os.environ, "PATH": f"{os.path.dirname(code)}:{os.environ['PATH']}"}
    project.run("ide", "vscode", env=environment)
    project.write(PYTHON_PROJECT)
    project.run("ide", "vscode", "--code", "none", env=environment)
    project.run("ide", "vscode", "--dry-run", env=environment)
    assert not log.exists()
    assert "Installed the extension" in project.run("ide", "vscode", env=environment).stderr
    assert log.read_text().splitlines()[-1] == f"--install-extension {pack_extension()[0]} --force"


def test_an_installed_extension_is_not_installed_again(tmp_path):
    installed = f"{extension.EXTENSION_ID}@{pack_extension()[1]}"
    install_extension(logging_code(tmp_path / "code", f"echo a.b@1; echo {installed}"), Reporter())
    assert (tmp_path / "code.log").read_text() == "--list-extensions --show-versions\n"


def test_without_a_working_code_the_user_is_told_which_file_to_install(tmp_path, capsys):
    install_extension(None, Reporter())
    install_extension(logging_code(tmp_path / "code", "echo Disk full.; exit 1"), Reporter())
    missing, failed = capsys.readouterr().err.splitlines()
    assert "there is no `code`" in missing and "(Disk full)" in failed
    for message in (missing, failed):
        assert zipfile.is_zipfile(re.search(r"Install from VSIX.* choose (.*)", message)[1])


def test_code_is_taken_from_the_checkout_only_if_the_user_names_it(project, monkeypatch):
    for directory in (project.root, project.root / "bin"):
        logging_code(directory / "code")
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("PATH", f":.:bin:{project.root}:{project.root}/bin")
    workspace = Workspace(project.root)
    assert find_code(workspace, None) is None
    assert find_code(workspace, "bin/code") == str(project.root / "bin/code")


def test_a_misspelled_editor_is_an_error_before_any_file_is_written(project):
    finished = project.run("ide", "vscode", "--code", "codum", status=2)
    assert "There is no program codum" in finished.stderr
    assert not (project.root / ".vscode").exists()
