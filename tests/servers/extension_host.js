// Usage: node extension_host.js EXTENSION_DIRECTORY CHECKOUT
//
// Stands in for VS Code: activates the extension, asks its providers, and prints their answers.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");
const url = require("url");

const [extensionDirectory, root] = process.argv.slice(2);
const providers = {};
const uriOf = (fsPath) => ({ fsPath, toString: () => url.pathToFileURL(fsPath).href });
const register = (name) => (_selector, provider) => {
  providers[name] = provider;
  return { dispose() {} };
};

function open(name, languageId, unsavedLines = "") {
  const uri = uriOf(path.join(root, name));
  const text = unsavedLines + fs.readFileSync(uri.fsPath, "utf8");
  return { uri, languageId, version: 1, isDirty: Boolean(unsavedLines), getText: () => text };
}

function positionOf(document, word) {
  const lines = document.getText().split("\n");
  const line = lines.findIndex((text) => text.includes(word));
  return { line, character: lines[line].indexOf(word) };
}

const script = open("use.py", "python", "# Not saved.\n");
const source = open("csrc/ops.cpp", "cpp");
const vscode = {
  Uri: { parse: (text) => uriOf(url.fileURLToPath(text)) },
  Range: function (...numbers) { return numbers; },
  Location: function (uri, range) { return [path.relative(root, uri.fsPath), ...range]; },
  MarkdownString: function (value) { this.value = value; },
  Hover: function (contents) { this.contents = contents; },
  languages: {
    match: (selector, document) => selector.some((each) => each.language === document.languageId),
    registerImplementationProvider: register("implementation"),
    registerHoverProvider: register("hover"),
    registerReferenceProvider: register("references"),
  },
  window: {
    createOutputChannel: () => ({ append: console.error, appendLine: console.error, dispose() {} }),
    showInformationMessage: console.error,
    showWarningMessage: console.error,
  },
  workspace: { textDocuments: [script, source], getWorkspaceFolder: () => ({ uri: uriOf(root) }) },
};
const load = Module._load;
Module._load = (name, ...rest) => (name === "vscode" ? vscode : load(name, ...rest));

async function main() {
  const context = { subscriptions: [] };
  require(extensionDirectory).activate(context);
  const call = positionOf(script, "twice");
  const options = { includeDeclaration: true };
  const [kernels, hover, hoverOnPrint, callers] = await Promise.all([
    providers.implementation.provideImplementation(script, call),
    providers.hover.provideHover(script, call),
    providers.hover.provideHover(script, positionOf(script, "print")),
    providers.references.provideReferences(source, positionOf(source, "Twice"), options),
  ]);
  console.log(JSON.stringify({ kernels, hover: hover.contents.value, hoverOnPrint, callers }));
  for (const each of context.subscriptions) each.dispose();
}

main();
