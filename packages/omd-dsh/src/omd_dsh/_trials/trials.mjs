// Runs one trial for each line of standard input, in a fresh session, and prints its transcript.
import { randomUUID } from 'node:crypto'
import { lstatSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'omd-trials'
export const inject = ['omd', 'agents', 'agentDefaultModel']

const MAX_TEXT = 8000
const SETTLE_MS = 10_000
const IDLE_MS = 30 * 60_000 // after this, whoever started the harness has forgotten it
const SPILL = /\/dsh-(spill|subprocess|shell)-\w{6}$/
const ENDINGS = { 'completed': 'completed', 'error': 'error', 'max-tokens': 'tokens' }

const reply = (value) => process.stdout.write(`\nomd-trial ${JSON.stringify(value)}\n`)
const cut = (text) => text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT / 2)}\n[...]\n${text.slice(-MAX_TEXT / 2)}` : text
const textOf = (content) => cut(content.filter((block) => block.type === 'text').map((block) => block.text).join('\n')).toWellFormed()
const tokensOf = (usage = {}) =>
  (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0) + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0)

export function apply(ctx) {
  serve(ctx).catch((error) => console.error(error)).finally(() => process.exit(1))
}

async function serve(ctx) {
  await ctx.get('loader').await()
  const lines = createInterface({ input: process.stdin })
  reply({})
  let idle, pristine
  for await (const line of lines) {
    clearTimeout(idle)
    const order = JSON.parse(line)
    const present = order.private.flatMap((folder) => below(folder))
    pristine ??= new Set(present.map(({ path }) => path))
    for (const { path, isFolder } of present) {
      // The harness makes its spill folders once, and expects them to stay.
      const kept = pristine.has(path) || (isFolder && dirname(path) === tmpdir() && SPILL.test(path))
      if (!kept) rmSync(path, { recursive: true, force: true })
    }
    reply(await runTrial(ctx, order))
    idle = setTimeout(() => lines.close(), IDLE_MS)
  }
}

// What a temp folder holds, less whatever is mounted in it.
function below(folder, device = lstatSync(folder).dev) {
  return readdirSync(folder).flatMap((name) => {
    const path = `${folder}/${name}`, status = lstatSync(path, { throwIfNoEntry: false })
    if (status?.dev !== device) return []
    return [{ path, isFolder: status.isDirectory() }, ...(status.isDirectory() ? below(path, device) : [])]
  })
}

// No other trial runs in this process, so every event belongs to this agent or its subagents.
async function runTrial(ctx, order) {
  const transcript = { ending: 'error', steps: 0, tokens: 0, entries: [], error: '' }
  const { agent, dispose } = bound(await ctx.agents.create({
    sessionId: `trial-${randomUUID()}`,
    meta: { cwd: order.cwd },
    agentOptions: ctx.agentDefaultModel.currentSelection(),
  }))
  const stopped = Promise.withResolvers()
  let limit, failure, retrying
  function stop(reason) {
    limit ??= reason
    for (const running of ctx.agents.list()) running.cancel({ kind: 'user' })
    stopped.resolve()
  }

  const listeners = [
    ctx.on('session/event', (session, { type, data }) => {
      if (type === 'llm/retry') retrying = data.failure
      if (type === 'assistant/message') {
        retrying = undefined
        transcript.steps += 1
        transcript.tokens += tokensOf(data.usage)
        const text = textOf(data.message.content)
        if (text) transcript.entries.push({ text })
      }
      if (type !== 'turn/end') return
      // A subagent that the provider failed would leave the trial unfairly short of help.
      if (data.reason.kind === 'error') failure ??= data.reason.error
      if (session === agent.session) transcript.ending = ENDINGS[data.reason.kind] ?? 'stopped'
    }),
    ctx.on('tools/result', (exec, { content, isError, error }) => {
      if (error?.info?.code === 'SANDBOX_UNAVAILABLE') failure ??= { code: error.info.code, message: error.message }
      transcript.entries.push({ tool: exec.name, arguments: exec.arguments, text: textOf(content), is_error: isError })
    }),
    ctx.on('agent/pre-step', (_step, next) => {
      if (transcript.steps >= order.steps) stop('steps')
      else if (transcript.tokens >= order.tokens) stop('tokens')
      return limit ? { kind: 'reject' } : next()
    }),
  ]

  const started = performance.now()
  const timer = setTimeout(() => {
    // Time lost to a provider that is failing, or has never answered, is not the agent's.
    failure ??= retrying ?? (transcript.steps ? undefined : { code: 'TIMEOUT', message: 'The model did not answer.' })
    stop('timeout')
  }, order.seconds * 1000)
  agent.followup({ id: randomUUID(), role: 'user', source: { kind: 'user' }, content: [{ type: 'text', text: order.prompt }] })
  const idle = untilIdle(ctx, agent)
  await Promise.race([idle, stopped.promise])
  clearTimeout(timer)
  const seconds = (performance.now() - started) / 1000

  const ended = idle.then(() => ctx.omd.call('session.close', { session: agent.id })).then(dispose)
  const unsettled = await Promise.race([ended.then(() => false), sleep(SETTLE_MS, true, { ref: false })])
  for (const remove of listeners) remove()
  if (failure) Object.assign(transcript, { ending: 'error', error: `${failure.code}: ${failure.message}` })
  else if (limit) transcript.ending = limit
  return { ...transcript, seconds, unsettled: unsettled || ctx.agents.list().length > 0 }
}

const bound = (handle) => ({ agent: handle.agent, dispose: () => handle.dispose() })

async function untilIdle(ctx, agent) {
  for (;;) {
    await agent.whenIdle()
    const { seq } = agent.session
    const hadChildren = await ctx.get('subagents')?.waitForChildren(agent)
    if (!hadChildren && agent.status === 'idle' && agent.session.seq === seq) return
  }
}
