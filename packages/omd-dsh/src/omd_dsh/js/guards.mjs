// Puts each tool call, and its result if they ask for it, to the guards.
import { textOf } from './messages.mjs'

export function guardCalls(ctx, omd, open) {
  const screened = new WeakSet(), replacements = new WeakMap()
  const describe = (exec) => ({ ...omd.where(exec.agent), name: exec.name, arguments: exec.arguments, call: exec.callId })

  ctx.on('tools/pre-execute', async (exec, next) => {
    omd.running.set(exec.callId, { exec, started: performance.now() })
    if (exec.agent) await open(exec.agent)
    const judged = omd.call('tool.judge', describe(exec), exec.signal)
    // The harness syncs its log before a call runs, and meets any failure again then.
    if (exec.agent && !exec.parent) ctx.get('sessions').flush(exec.agent.session).catch(() => {})
    const { verdict, arguments: changed, screens } = await judged
    if (verdict?.kind === 'deny') return verdict
    if (changed) exec.arguments = changed
    if (screens) screened.add(exec)
    const others = await next()
    return others.kind === 'allow' && verdict ? verdict : others
  }, { prepend: true })

  // Only a call that ran comes here, and the harness has not yet saved a long result to a file.
  ctx.on('tools/execute', async (exec, next) => {
    const result = await next()
    if (!screened.has(exec)) return result
    const seen = { text: textOf(result.content), data: result.value ?? null, is_error: result.isError }
    const changed = await omd.call('tool.screen', { ...describe(exec), result: seen })
    if (!changed) return result
    const content = [{ type: 'text', text: changed.text }]
    // A caller inside another tool reads the value, which has to go if only the text was replaced.
    if (changed.is_error || (exec.parent && !changed.data)) {
      return { isError: true, error: { message: changed.text }, content }
    }
    replacements.set(exec, content)
    return changed.data ? { ...result, value: changed.data } : result
  })

  // The innermost listener, so that the others work on the replaced text.
  ctx.on('tools/post-execute', async (exec, _result, next) => {
    const decision = await next(), content = replacements.get(exec)
    if (!content || decision.kind !== 'accept') return decision
    return { kind: 'accept', content, additionalContexts: decision.additionalContexts }
  })
}
