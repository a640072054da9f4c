"""Stands in for VS Code: expands variables, runs tasks, and drives the real debuggers."""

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

from cindex.editors.jsonc import JsoncDocument

SECONDS_TO_WAIT = 90


class FakeVsCode(ExitStack):
    """An editor with `file` open. Leaving the `with` block ends every process that it started."""

    def __init__(self, project, file=""):
        super().__init__()
        self.root = project.root
        self.variables = {
            "workspaceFolder": str(project.root),
            "file": str(project.root / file),
            "relativeFile": file,
            "fileBasenameNoExtension": (project.root / file).stem,
        }

    def read_json(self, name):
        return JsoncDocument((self.root / ".vscode" / name).read_text()).get()

    def find_launch(self, title):
        launches = self.read_json("launch.json")["configurations"]
        for each in launches:
            check_keys(each)
        return self._expand_variables(
            next(each for each in launches if each["name"].endswith(title))
        )

    def answer_prompts(self, text):
        for each in self.read_json("tasks.json")["inputs"]:
            assert each["type"] == "promptString"
            self.variables[f"input:{each['id']}"] = text

    def task_command(self, label):
        tasks = self.read_json("tasks.json")["tasks"]
        task = self._expand_variables(next(each for each in tasks if each["label"] == label))
        assert task["type"] == "process"
        return [task["command"], *task["args"]]

    def run_task(self, label):
        return subprocess.run(
            self.task_command(label), cwd=self.root, capture_output=True, text=True
        )

    def run_pre_launch_task(self, launch):
        finished = self.run_task(launch["preLaunchTask"])
        assert finished.returncode == 0, finished.stderr + finished.stdout
        return finished

    def start_process(self, arguments, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(arguments, **pipes, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def _expand_variables(self, value):
        if isinstance(value, dict):
            return {key: self._expand_variables(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._expand_variables, value))
        if isinstance(value, str):
            return re.sub(r"\$\{(\w+|input:\w+)\}", lambda match: self.variables[match[1]], value)
        return value


def check_keys(launch):
    known = published_keys.KEYS_BY_TYPE_AND_REQUEST[launch["type"], launch["request"]].split()
    assert set(launch) <= {*known, *published_keys.COMMON_KEYS.split()}
    for key in launch.keys() & published_keys.NESTED_KEYS.keys():
        for part in launch[key] if isinstance(launch[key], list) else [launch[key]]:
            assert set(part) <= set(published_keys.NESTED_KEYS[key].split())


class MessageInbox:
    """Collects a process's messages on a thread, and keeps each until `take` asks for it."""

    def __init__(self, messages):
        self._queue, self._unclaimed = queue.Queue(), []
        threading.Thread(target=self._listen, args=[messages], daemon=True).start()

    def _listen(self, messages):
        for message in messages:
            self._queue.put(message)
        self._queue.put(None)

    def take(self, is_wanted):
        while not (found := next(filter(is_wanted, self._unclaimed), None)):
            message = self._queue.get(timeout=SECONDS_TO_WAIT)
            assert message is not None, f"the process ended after {self._unclaimed}"
            self._unclaimed.append(message)
        self._unclaimed.remove(found)
        return found


class GdbMiClient:
    """Drives gdb through its machine interface, as cppdbg and Nsight do for a launch."""

    def __init__(self, editor, launch):
        self._launch = launch
        if pipe := launch.get("pipeTransport"):
            line = [*pipe["pipeArgs"], f"{pipe['debuggerPath']} --interpreter=mi"]
            # Without single quotes and backslashes before letters, .NET splits as shlex does.
            splitter = shlex.shlex(_join_like_cppdbg(line), posix=True)
            splitter.whitespace_split, splitter.quotes, splitter.commenters = True, '"', ""
            arguments = [pipe["pipeProgram"], *splitter]
        else:
            arguments = [launch.get("miDebuggerPath") or launch["debuggerPath"], "--interpreter=mi"]
        self._process = editor.start_process(arguments, text=True, errors="replace")
        editor.callback(self._quit)
        self._output = MessageInbox(self._process.stdout)
        for command in launch.get("setupCommands", ()):
            text = command["text"]
            is_mi = text.startswith("-")
            self.request(text if is_mi else f"-interpreter-exec console {json.dumps(text)}")
        self.request(f"-file-exec-and-symbols {json.dumps(launch['program'])}")

    def request(self, command):
        print(command, file=self._process.stdin, flush=True)
        response = self._output.take(lambda line: line.startswith("^"))
        assert not response.startswith("^error"), response
        return response

    def run(self, breakpoint=None):
        self.request(f"-environment-cd {json.dumps(self._launch['cwd'])}")
        if arguments := self._launch.get("args"):
            self.request(f"-exec-arguments {_join_like_cppdbg(arguments)}")
        for variable in self._launch.get("environment", ()):
            self.request(f"set env {variable['name']} {variable['value']}")
        if breakpoint:
            self.request(f"-break-insert -f {breakpoint}")
        self.request("-exec-run")
        if not breakpoint:  # cppdbg continues from the first breakpoint that is not the user's.
            self._output.take(lambda line: re.match(r'\*stopped,reason="(break|exit)', line))
            self.request("-exec-continue")

    def wait_for_stop(self):
        """The function, file and line of the next stop at a breakpoint."""
        line = self._output.take(lambda line: re.match(r'\*stopped,reason="(break|exit)', line))
        fields = dict(re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', line))
        assert "fullname" in fields, line
        return tuple(json.loads(fields[key]) for key in ("func", "fullname", "line"))

    def _quit(self):
        if self._process.poll() is None:
            self._process.stdin.close()  # gdb then ends the program too.
            self._process.wait(SECONDS_TO_WAIT)


class DebugpyClient:
    """Drives debugpy's adapter through the Debug Adapter Protocol."""

    def __init__(self, editor, launch):
        self._editor, self._last_sequence_number = editor, 0
        self._process = editor.start_process([sys.executable, "-m", "debugpy.adapter"])
        editor.callback(self._send, "disconnect", terminateDebuggee=True)
        self._messages = MessageInbox(self._read())
        self.request("initialize", adapterID="debugpy", supportsRunInTerminalRequest=True)
        self._send(launch["request"], **launch)
        if launch.get("console") == "integratedTerminal":
            self._run_in_terminal()

    def request(self, command, **arguments):
        number = self._send(command, **arguments)
        response = self._messages.take(lambda each: each.get("request_seq") == number)
        assert response["success"], response
        return response.get("body")

    def configure(self, file=None, line=None):
        self._wait_for_event("initialized")
        if file:
            self.request("setBreakpoints", source={"path": str(file)}, breakpoints=[{"line": line}])
        self.request("configurationDone")

    def wait_for_stop(self):
        """The function, file and line of the next stop."""
        self._thread = self._wait_for_event("stopped")["body"]["threadId"]
        frame = self.request("stackTrace", threadId=self._thread)["stackFrames"][0]
        return frame["name"], frame["source"]["path"], frame["line"]

    def resume(self, how="continue"):
        self._send(how, threadId=self._thread)  # gdb may stop the process before it replies.

    def _wait_for_event(self, name):
        return self._messages.take(lambda each: each.get("event") == name)

    def _run_in_terminal(self):
        request = self._messages.take(lambda each: each.get("command") == "runInTerminal")
        terminal = request["arguments"]
        environment = {**os.environ, **terminal.get("env", {})}
        self.terminal = self._editor.start_process(
            terminal["args"], cwd=terminal["cwd"], env=environment
        )
        response = {"request_seq": request["seq"], "success": True, "body": {}}
        self._write(type="response", command="runInTerminal", **response)

    def _send(self, command, **arguments):
        return self._write(type="request", command=command, arguments=arguments)

    def _write(self, **message):
        self._last_sequence_number += 1
        if self._process.poll() is None:
            body = json.dumps({"seq": self._last_sequence_number, **message}).encode()
            os.write(
                self._process.stdin.fileno(), b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
            )
        return self._last_sequence_number

    def _read(self):
        while header := self._process.stdout.readline():
            self._process.stdout.readline()
            yield json.loads(self._process.stdout.read(int(header.split(b":")[1])))


def _join_like_cppdbg(arguments):
    """cppdbg quotes an argument with a space or a parenthesis, unless it starts with a quote."""
    needs_quotes = re.compile(r'(?!").*[ \t()]')
    return " ".join(f'"{arg}"' if needs_quotes.match(arg) else arg for arg in arguments)
