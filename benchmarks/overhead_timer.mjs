// A harness plugin for overhead.py: the milliseconds from each tool call's event to its result's.
import { writeFileSync } from 'node:fs'

export function apply(ctx, { file }) {
  const times = {}
  let name, started
  ctx.on('session/event', (_session, { type, data }) => {
    if (type === 'tool/call') [name, started] = [data.name, performance.now()]
    if (type === 'tool/result') (times[name] ??= []).push(performance.now() - started)
  })
  process.on('exit', () => writeFileSync(file, JSON.stringify(times)))
}
