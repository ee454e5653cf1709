// read_trace.js TRACE: prints as JSON what the trace engine of Chrome's DevTools makes of a trace.
import { readFileSync } from 'node:fs';
import { polyfillDOMRect } from '@paulirish/trace_engine/analyze-trace.mjs';
import { TraceModel } from '@paulirish/trace_engine';

polyfillDOMRect();
const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(process.argv[2], 'utf8')).traceEvents);
const { Renderer, Flows } = model.parsedTrace().data;

const slices = [];
for (const { threads } of Renderer.processes.values())
  for (const { name: track, tree } of threads.values()) {
    const visit = ({ entry, selfTime, children }, callers) => {
      const path = [...callers, entry.name];
      if (entry.ph === 'X')
        slices.push({ track, path, start_s: entry.ts / 1e6, total_s: entry.dur / 1e6, self_s: selfTime / 1e6 });
      for (const child of children) visit(child, path);
    };
    for (const root of tree?.roots ?? []) visit(root, []);
  }
console.log(JSON.stringify({ slices, flows: Flows.flows.map((flow) => flow.map(({ name }) => name)) }));
