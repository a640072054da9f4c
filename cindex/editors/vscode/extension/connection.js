// A JSON-RPC connection to a language server on stdio. It stands in for vscode-languageclient,
// which the user would have to download from npm.
"use strict";

const { spawn } = require("child_process");

const END_OF_HEADER = "\r\n\r\n";

class Connection {
  /** `events` has the functions `notification(method, params)`, `log(text)` and `end(reason)`. */
  constructor([program, ...args], events) {
    this.events = events;
    this.hasEnded = false;
    this.lastId = 0;
    this.pending = new Map();
    this.input = Buffer.alloc(0);
    this.process = spawn(program, args, { cwd: "/" });
    this.process.stdout.on("data", (bytes) => this.receive(bytes));
    this.process.stderr.on("data", (bytes) => events.log(bytes.toString()));
    this.process.stdin.on("error", () => {}); // The "close" event reports the server's end.
    this.process.on("error", (error) => this.end(error.message));
    this.process.on("close", (status, signal) => this.end(signal ?? `exit status ${status}`));
  }

  /** Resolves to the result, or to null if the request fails or the server ends. */
  request(method, params) {
    if (this.hasEnded) return Promise.resolve(null);
    const id = ++this.lastId;
    this.send({ id, method, params });
    return new Promise((resolve) => this.pending.set(id, resolve));
  }

  notify(method, params) {
    if (!this.hasEnded) this.send({ method, params });
  }

  dispose() {
    this.end(null);
    this.process.kill();
  }

  send(message) {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    this.process.stdin.write(`Content-Length: ${Buffer.byteLength(body)}${END_OF_HEADER}${body}`);
  }

  receive(bytes) {
    this.input = Buffer.concat([this.input, bytes]);
    for (let headerEnd; (headerEnd = this.input.indexOf(END_OF_HEADER)) >= 0; ) {
      const length = /Content-Length: (\d+)/i.exec(this.input.toString("ascii", 0, headerEnd));
      const start = headerEnd + END_OF_HEADER.length;
      const end = start + Number(length?.[1] ?? 0);
      if (this.input.length < end) return;
      const body = this.input.toString("utf8", start, end);
      this.input = this.input.subarray(end);
      if (body) this.dispatch(JSON.parse(body));
    }
  }

  dispatch(message) {
    if (message.method) return this.events.notification(message.method, message.params);
    if (message.error) this.events.log(`${message.error.message}\n`);
    this.pending.get(message.id)?.(message.result ?? null);
    this.pending.delete(message.id);
  }

  /** `reason` is null if the extension ended the server. */
  end(reason) {
    if (this.hasEnded) return;
    this.hasEnded = true;
    for (const resolve of this.pending.values()) resolve(null);
    this.pending.clear();
    if (reason) this.events.end(reason);
  }
}

module.exports = { Connection };
