// Carries out Python's orders, one on each line of standard input, and reports what happens.
import { randomUUID } from 'node:crypto'
import { lstatSync, readdirSync, rmSync } from 'node:fs'
import { createInterface } from 'node:readline'

export const name = 'omd-trials'
export const inject = ['omd', 'agents', 'agentDefaultModel']

const wellFormed = (_key, value) => typeof value === 'string' ? value.toWellFormed() : value
const report = (event, data) => process.stdout.write(`\nomd-trial ${JSON.stringify({ event, ...data }, wellFormed)}\n`)
const textOf = (content) => content.filter((block) => block.type === 'text').map((block) => block.text).join('\n')

export function apply(ctx) {
  serve(ctx).catch(fail).finally(() => process.exit(1))
}

function fail(error) {
  console.error(error)
  process.exit(1)
}

async function serve(ctx) {
  await ctx.get('loader').await()
  const asking = []
  const orders = {
    list: ({ id, folders }) => report('listed', { id, entries: folders.flatMap((folder) => below(folder)) }),
    remove: ({ paths }) => paths.forEach((path) => rmSync(path, { recursive: true, force: true })),
    run: (order) => run(ctx, order).catch(fail),
    step: ({ allowed }) => asking.shift()(allowed),
    stop: () => ctx.agents.list().forEach((agent) => agent.cancel({ kind: 'user' })),
  }
  watch(ctx)
  ctx.on('agent/pre-step', async (_step, next) => {
    const allowed = new Promise((resolve) => asking.push(resolve))
    report('step')
    return await allowed ? next() : { kind: 'reject' }
  })
  for await (const line of createInterface({ input: process.stdin })) {
    const order = JSON.parse(line)
    orders[order.order](order)
  }
}

// No other trial runs in this process, so every event belongs to one agent or its subagents.
function watch(ctx) {
  ctx.on('session/event', (session, { type, data }) => {
    if (type === 'llm/retry') report('retry')
    if (type === 'assistant/message') report('message', { session: session.id, text: textOf(data.message.content) })
    if (type === 'turn/end') report('turn_end', { session: session.id, reason: data.reason })
  })
  const failures = new Map()
  ctx.on('omd/tool-failed', (call, failure) => { failures.set(call, failure) })
  ctx.on('tools/result', (exec, { content, isError, error }) => {
    report('tool', { tool: exec.name, arguments: exec.arguments, text: textOf(content), is_error: isError, code: error?.info?.code, ...failures.get(exec.callId) })
    failures.delete(exec.callId)
  })
  ctx.on('llm/stream', async function* (_options, next) {
    const request = randomUUID(), last = {}
    report('request', { request })
    try {
      for await (const chunk of next()) {
        last[chunk.type] = chunk
        yield chunk
      }
    } finally {
      report('response', { request, usage: last.usage?.usage, finish: last.finish?.reason?.kind })
    }
  })
}

// What a folder holds, less whatever is mounted in it.
function below(folder, device = lstatSync(folder).dev) {
  return readdirSync(folder).flatMap((name) => {
    const path = `${folder}/${name}`, status = lstatSync(path, { throwIfNoEntry: false })
    if (status?.dev !== device) return []
    return [[path, status.isDirectory()], ...(status.isDirectory() ? below(path, device) : [])]
  })
}

async function run(ctx, { session, cwd, prompt }) {
  const handle = await ctx.agents.create({ sessionId: session, meta: { cwd }, agentOptions: ctx.agentDefaultModel.currentSelection() })
  const { agent } = handle
  report('started')
  agent.followup({ id: randomUUID(), role: 'user', source: { kind: 'user' }, content: [{ type: 'text', text: prompt }] })
  await untilIdle(ctx, agent)
  report('idle')
  await ctx.omd.call('session.close', { session: agent.id })
  await handle.dispose()
  report('closed', { agents: ctx.agents.list().length })
}

async function untilIdle(ctx, agent) {
  for (;;) {
    await agent.whenIdle()
    const { seq } = agent.session
    const hadChildren = await ctx.get('subagents')?.waitForChildren(agent)
    if (!hadChildren && agent.status === 'idle' && agent.session.seq === seq) return
  }
}
