// Prints each thread's slices as DevTools nests them: [name, start, duration, children].
import fs from "node:fs";
import * as Trace from "@paulirish/trace_engine";

const model = Trace.TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(fs.readFileSync(process.argv[2], "utf8")).traceEvents);
const slice = ({ entry, children }) => [entry.name, entry.ts, entry.dur, children.map(slice)];
const threads = Trace.Handlers.Threads.threadsInTrace(model.parsedTrace().data);
console.log(JSON.stringify(threads.map(({ name, pid, tree }) => ({ name, pid, slices: [...tree.roots].map(slice) }))));
