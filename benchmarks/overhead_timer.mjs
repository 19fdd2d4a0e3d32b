// A harness plugin for overhead.py: the milliseconds from each tool call's event to its result's.
import { writeFileSync } from 'node:fs'

export function apply(ctx, { folder }) {
  const times = {}
  let name, started
  ctx.on('session/event', (_session, { type, data }) => {
    if (type === 'tool/call') [name, started] = [data.name, performance.now()]
    if (type === 'tool/result') (times[name] ??= []).push(performance.now() - started)
  })
  const arm = process.env.DSH_OMD_RUNNER ? 'omd' : 'dsh'
  process.on('exit', () => writeFileSync(`${folder}/${arm}.json`, JSON.stringify(times)))
}
