"""The keys that each debugger extension declares in its package.json.

Their schemas allow any other key too, so only these lists reveal a misspelled key.
As of ms-vscode.cpptools 1.34, ms-python.debugpy 2026.7 and nvidia.nsight-vscode-edition 2024.1.
"""

COMMON_KEYS = "name type request preLaunchTask postDebugTask presentation"

KEYS_BY_TYPE_AND_REQUEST = {
    ("cppdbg", "launch"): """
        MIMode additionalSOLibSearchPath args avoidWindowsConsoleRedirection coreDumpPath
        customLaunchSetupCommands cwd debugServerArgs debugServerPath debuginfod deploySteps
        envFile environment externalConsole filterStderr filterStdout hardwareBreakpoints
        ignoreRunWithoutDebuggingWarnings launchCompleteCommand logging miDebuggerArgs
        miDebuggerPath miDebuggerServerAddress pipeTransport postRemoteConnectCommands program
        serverLaunchTimeout serverStarted setupCommands showDisplayString sourceFileMap
        stopAtConnect stopAtEntry svdPath symbolLoadInfo targetArchitecture
        unknownBreakpointHandling useExtendedRemote variables visualizerFile
    """,
    ("cppdbg", "attach"): """
        MIMode additionalSOLibSearchPath debuginfod deploySteps filterStderr filterStdout logging
        miDebuggerArgs miDebuggerPath miDebuggerServerAddress pipeTransport processId program
        setupCommands showDisplayString sourceFileMap symbolLoadInfo targetArchitecture
        useExtendedRemote variables visualizerFile
    """,
    ("debugpy", "attach"): """
        autoReload breakOnSystemExit clientOS connect consoleName debugAdapterPath django jinja
        justMyCode listen logToFile pathMappings processId redirectOutput showReturnValue
        subProcess terminalQuoteCharacter
    """,
    ("debugpy", "launch"): """
        args autoReload autoStartBrowser breakOnSystemExit clientOS code console consoleName cwd
        debugAdapterPath django env envFile gevent guiEventLoop jinja justMyCode logToFile module
        pathMappings program purpose pyramid python pythonArgs redirectOutput showReturnValue
        stopOnEntry subProcess sudo terminalQuoteCharacter
    """,
    ("cuda-gdb", "launch"): """
        additionalSOLibSearchPath args breakOnLaunch cwd debuggerPath envFile environment
        initCommands logFile miDebuggerArgs miDebuggerPath onAPIError program stopAtEntry sysroot
        testMode verboseLogging
    """,
    ("cuda-gdb", "attach"): """
        additionalSOLibSearchPath args breakOnLaunch debuggerPath envFile environment initCommands
        logFile miDebuggerArgs miDebuggerPath onAPIError port processId program sysroot
        verboseLogging
    """,
}

NESTED_KEYS = {
    "pipeTransport": "debuggerPath pipeArgs pipeCwd pipeEnv pipeProgram quoteArgs",
    "setupCommands": "description ignoreFailures text",
    "environment": "name value",
    "listen": "host port",
    "connect": "host port",
    "pathMappings": "localRoot remoteRoot",
}
