"""Plays VS Code's part: fills in variables, runs tasks, and speaks to debuggers as it does."""

import json
import os
import queue
import re
import shlex
import subprocess
import sys
import threading
from contextlib import ExitStack

from editors import published_keys

from cindex.editors.jsonc import Document

SECONDS_TO_WAIT = 90


class Stage(ExitStack):
    """A checkout open in the editor, with `file` as the current one."""

    def __init__(self, project, file=""):
        super().__init__()
        self.root = project.root
        self.variables = {
            "workspaceFolder": str(project.root),
            "file": str(project.root / file),
            "relativeFile": file,
            "fileBasenameNoExtension": (project.root / file).stem,
        }

    def read(self, name):
        return Document((self.root / ".vscode" / name).read_text()).get()

    def launch(self, title):
        launches = self.read("launch.json")["configurations"]
        for each in launches:
            check_keys(each)
        return self._filled(next(each for each in launches if each["name"].endswith(title)))

    def words_of(self, label):
        tasks = self.read("tasks.json")["tasks"]
        task = self._filled(next(each for each in tasks if each["label"] == label))
        assert task["type"] == "process"
        return [task["command"], *task["args"]]

    def run_task(self, label):
        return subprocess.run(self.words_of(label), cwd=self.root, capture_output=True, text=True)

    def build_for(self, launch):
        finished = self.run_task(launch["preLaunchTask"])
        assert finished.returncode == 0, finished.stderr + finished.stdout
        return finished

    def start(self, words, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(words, **pipes, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def _filled(self, value):
        if isinstance(value, dict):
            return {key: self._filled(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._filled, value))
        if isinstance(value, str):
            return re.sub(r"\$\{(\w+)\}", lambda match: self.variables[match[1]], value)
        return value


def check_keys(launch):
    known = published_keys.OF_LAUNCH[launch["type"], launch["request"]].split()
    assert set(launch) <= {*known, *published_keys.OF_EVERY_LAUNCH.split()}
    for key in launch.keys() & published_keys.OF_PART.keys():
        for part in launch[key] if isinstance(launch[key], list) else [launch[key]]:
            assert set(part) <= set(published_keys.OF_PART[key].split())


class Listener:
    """What a process sends, kept until it is asked for."""

    def __init__(self, messages):
        self._queue, self._unclaimed = queue.Queue(), []
        threading.Thread(target=self._listen, args=[messages], daemon=True).start()

    def _listen(self, messages):
        for message in messages:
            self._queue.put(message)
        self._queue.put(None)

    def first(self, is_wanted):
        while not (found := next(filter(is_wanted, self._unclaimed), None)):
            message = self._queue.get(timeout=SECONDS_TO_WAIT)
            assert message is not None, f"it ended after {self._unclaimed}"
            self._unclaimed.append(message)
        self._unclaimed.remove(found)
        return found


class Gdb:
    """The machine interface, given a launch as cppdbg or Nsight gives it."""

    def __init__(self, stage, launch):
        self._launch = launch
        if pipe := launch.get("pipeTransport"):
            line = [*pipe["pipeArgs"], f"{pipe['debuggerPath']} --interpreter=mi"]
            # Without single quotes and backslashes before letters, .NET splits as shlex does.
            splitter = shlex.shlex(_joined(line), posix=True)
            splitter.whitespace_split, splitter.quotes, splitter.commenters = True, '"', ""
            words = [pipe["pipeProgram"], *splitter]
        else:
            words = [launch.get("miDebuggerPath") or launch["debuggerPath"], "--interpreter=mi"]
        self._process = stage.start(words, text=True, errors="replace")
        stage.callback(self._quit)
        self._output = Listener(self._process.stdout)
        for command in launch.get("setupCommands", ()):
            self.ask(command["text"])
        self.ask(f"-file-exec-and-symbols {json.dumps(launch['program'])}")

    def ask(self, command):
        print(command, file=self._process.stdin, flush=True)
        answer = self._output.first(lambda line: line.startswith("^"))
        assert not answer.startswith("^error"), answer
        return answer

    def run(self, breakpoint):
        self.ask(f"-environment-cd {json.dumps(self._launch['cwd'])}")
        if arguments := self._launch.get("args"):
            self.ask(f"-exec-arguments {_joined(arguments)}")
        for variable in self._launch.get("environment", ()):
            self.ask(f"set env {variable['name']} {variable['value']}")
        self.ask(f"-break-insert -f {breakpoint}")
        self.ask("-exec-run")

    def stop(self):
        """The function, file and line of the next stop at a breakpoint."""
        line = self._output.first(lambda line: re.match(r'\*stopped,reason="(break|exit)', line))
        fields = dict(re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', line))
        assert "fullname" in fields, line
        return tuple(json.loads(fields[key]) for key in ("func", "fullname", "line"))

    def _quit(self):
        if self._process.poll() is None:
            self._process.stdin.close()  # gdb then ends the program too.
            self._process.wait(SECONDS_TO_WAIT)


class Debugpy:
    """The Debug Adapter Protocol, with debugpy's own adapter."""

    def __init__(self, stage, launch):
        self._stage, self._sent = stage, 0
        self._process = stage.start([sys.executable, "-m", "debugpy.adapter"])
        stage.callback(self._send, "disconnect", terminateDebuggee=True)
        self._messages = Listener(self._read())
        self.ask("initialize", adapterID="debugpy", supportsRunInTerminalRequest=True)
        self._send(launch["request"], **launch)
        if launch.get("console") == "integratedTerminal":
            self._run_in_terminal()

    def ask(self, command, **arguments):
        number = self._send(command, **arguments)
        answer = self._messages.first(lambda each: each.get("request_seq") == number)
        assert answer["success"], answer
        return answer.get("body")

    def begin(self, file=None, line=None):
        self._event("initialized")
        if file:
            self.ask("setBreakpoints", source={"path": str(file)}, breakpoints=[{"line": line}])
        self.ask("configurationDone")

    def stop(self):
        """The function, file and line of the next stop."""
        self._thread = self._event("stopped")["body"]["threadId"]
        frame = self.ask("stackTrace", threadId=self._thread)["stackFrames"][0]
        return frame["name"], frame["source"]["path"], frame["line"]

    def resume(self, how="continue"):
        self._send(how, threadId=self._thread)  # gdb may freeze it before it answers.

    def _event(self, name):
        return self._messages.first(lambda each: each.get("event") == name)

    def _run_in_terminal(self):
        request = self._messages.first(lambda each: each.get("command") == "runInTerminal")
        asked = request["arguments"]
        environment = {**os.environ, **asked.get("env", {})}
        self.terminal = self._stage.start(asked["args"], cwd=asked["cwd"], env=environment)
        answer = {"request_seq": request["seq"], "success": True, "body": {}}
        self._write(type="response", command="runInTerminal", **answer)

    def _send(self, command, **arguments):
        return self._write(type="request", command=command, arguments=arguments)

    def _write(self, **message):
        self._sent += 1
        if self._process.poll() is None:
            body = json.dumps({"seq": self._sent, **message}).encode()
            os.write(
                self._process.stdin.fileno(), b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
            )
        return self._sent

    def _read(self):
        while header := self._process.stdout.readline():
            self._process.stdout.readline()
            yield json.loads(self._process.stdout.read(int(header.split(b":")[1])))


def _joined(words):
    """cppdbg quotes a word with a space or a bracket, unless it starts with a quote."""
    needs_quotes = re.compile(r'(?!").*[ \t()]')
    return " ".join(f'"{word}"' if needs_quotes.match(word) else word for word in words)
