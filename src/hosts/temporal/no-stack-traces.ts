// The SDK captures and source-maps a stack trace for every promise in the sandbox, for Temporal UI's "Call Stack" tab.
// That was most of the interpreter's time, and the tab could only show the interpreter, not the workflow.
// With no limit set, V8 captures nothing.
Reflect.deleteProperty(Error, 'stackTraceLimit');
