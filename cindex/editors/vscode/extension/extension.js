// Passes go to implementation, hover and references to `cindex lsp`. Each workspace folder that
// has a .cindex directory gets its own server, which starts with the first request.
"use strict";

const fs = require("fs");
const path = require("path");
const vscode = require("vscode");
const { Connection } = require("./connection");
const CINDEX_COMMAND = require("./command.json"); // `cindex ide vscode` writes it when packing.

const selectorFor = (...languages) => languages.map((language) => ({ scheme: "file", language }));
const PYTHON_AND_YAML = selectorFor("python", "yaml");
const CXX = selectorFor("c", "cpp", "cuda-cpp");
const LSP_INFO = 3;
const MAX_STARTS = 3;

class Server {
  constructor(folder, output) {
    this.folder = folder;
    this.output = output;
    this.starts = 0;
  }

  async request(method, document, position, params) {
    if (!this.connection || (this.connection.hasEnded && this.starts < MAX_STARTS)) this.start();
    await this.initialized;
    // The server keeps nothing between requests, so documents are open only during each.
    const documents = vscode.workspace.textDocuments.filter(
      (each) =>
        each === document ||
        (each.isDirty && vscode.languages.match([...PYTHON_AND_YAML, ...CXX], each)),
    );
    for (const each of documents) {
      const { languageId, version } = each;
      const textDocument = { ...identify(each), languageId, version, text: each.getText() };
      this.connection.notify("textDocument/didOpen", { textDocument });
    }
    const response = this.connection.request(method, {
      textDocument: identify(document),
      position: { line: position.line, character: position.character },
      ...params,
    });
    for (const each of documents) {
      this.connection.notify("textDocument/didClose", { textDocument: identify(each) });
    }
    return response;
  }

  start() {
    this.starts += 1;
    this.connection = new Connection([...CINDEX_COMMAND, "-C", this.folder.uri.fsPath, "lsp"], {
      notification: showMessage,
      log: (text) => this.output.append(text),
      end: (reason) => this.reportEnd(reason),
    });
    const capabilities = { textDocument: { hover: { contentFormat: ["markdown"] } } };
    const params = { processId: process.pid, rootUri: this.folder.uri.toString(), capabilities };
    this.initialized = this.connection
      .request("initialize", params)
      .then(() => this.connection.notify("initialized", {}));
  }

  reportEnd(reason) {
    this.output.appendLine(`The server ended: ${reason}`);
    if (this.starts === 1) {
      vscode.window.showWarningMessage(
        `cindex: the language server ended (${reason}). The Output panel has its messages. ` +
          "If cindex has moved, run `cindex ide vscode` again, and reload the window.",
      );
    }
  }

  dispose() {
    this.connection?.dispose();
  }
}

function identify(document) {
  return { uri: document.uri.toString() };
}

function showMessage(method, params) {
  if (method !== "window/showMessage") return;
  // VS Code makes a link of [text](command:...), and a message may quote names from the checkout.
  const text = params.message.replaceAll("](", "] (");
  if (params.type >= LSP_INFO) vscode.window.showInformationMessage(text);
  else vscode.window.showWarningMessage(text);
}

function toLocation({ uri, range: { start, end } }) {
  const range = new vscode.Range(start.line, start.character, end.line, end.character);
  return new vscode.Location(vscode.Uri.parse(uri), range);
}

function activate(context) {
  const output = vscode.window.createOutputChannel("cindex");
  const servers = new Map();

  async function ask(method, document, position, params) {
    const folder = vscode.workspace.getWorkspaceFolder(document.uri);
    if (!folder || !fs.existsSync(path.join(folder.uri.fsPath, ".cindex"))) return null;
    if (!servers.has(folder.uri.fsPath)) {
      servers.set(folder.uri.fsPath, new Server(folder, output));
      context.subscriptions.push(servers.get(folder.uri.fsPath));
    }
    return servers.get(folder.uri.fsPath).request(method, document, position, params);
  }

  context.subscriptions.push(
    output,
    vscode.languages.registerImplementationProvider(PYTHON_AND_YAML, {
      async provideImplementation(document, position) {
        return (await ask("textDocument/implementation", document, position))?.map(toLocation);
      },
    }),
    vscode.languages.registerHoverProvider(PYTHON_AND_YAML, {
      async provideHover(document, position) {
        const hover = await ask("textDocument/hover", document, position);
        return hover && new vscode.Hover(new vscode.MarkdownString(hover.contents.value));
      },
    }),
    vscode.languages.registerReferenceProvider(CXX, {
      async provideReferences(document, position, { includeDeclaration }) {
        const params = { context: { includeDeclaration } };
        return (await ask("textDocument/references", document, position, params))?.map(toLocation);
      },
    }),
  );
}

module.exports = { activate };
