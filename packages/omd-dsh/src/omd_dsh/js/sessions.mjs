// Opens a Python session for each agent, and keeps the agent's tools and commands in step with it.
import { LlmError } from '@deepseek-ai/dsh-llm'
import { guardCalls } from './guards.mjs'
import { message, textOf } from './messages.mjs'

// Returns the function that brings one agent up to date.
export function trackSessions(ctx, omd, invalidateSkills) {
  const opened = new WeakMap(), kept = new WeakMap(), reassembling = new WeakSet()

  function open(agent) {
    if (!opened.has(agent)) {
      const { cwd, origin, parentSession } = agent.session.header
      const parent = origin === 'subagent' ? parentSession : undefined
      const folder = cwd ?? process.cwd()
      const state = kept.get(agent) ?? { tools: new Map(), commands: new Map(), skills: undefined }
      opened.set(agent, omd.call('session.open', { ...omd.where(agent), folder, parent }).then(() => state))
    }
    return opened.get(agent)
  }

  // Most steps change nothing, and asking would cost each of them a round trip.
  let changes = 0
  const somethingChanged = () => { changes += 1 }
  omd.handle('changed', somethingChanged)
  ctx.on('session/event', (_session, { type }) => { if (type === 'turn/start') somethingChanged() })

  // Whether the agent's tools changed.
  async function sync(agent) {
    const state = await open(agent)
    if (state.changes === changes && !state.awaitsDecision) return false
    state.changes = changes
    const { surface, awaits_decision: awaitsDecision } = await omd.call('session.sync', omd.where(agent))
    state.awaitsDecision = awaitsDecision
    if (!surface) return false
    if (surface.skills !== state.skills) invalidateSkills()
    state.skills = surface.skills
    reconcile(state.commands, surface.commands, (command) => registerCommand(agent, command))
    return reconcile(state.tools, surface.tools, (tool) => registerTool(agent, tool))
  }

  function reconcile(registered, wanted, register) {
    const byContent = new Map(wanted.map((entry) => [JSON.stringify(entry), entry]))
    const gone = [...registered.keys()].filter((key) => !byContent.has(key))
    const added = [...byContent.keys()].filter((key) => !registered.has(key))
    for (const key of gone) {
      registered.get(key)?.()
      registered.delete(key)
    }
    for (const key of added) {
      const entry = byContent.get(key)
      try {
        registered.set(key, register(entry))
      } catch (error) {
        registered.set(key, undefined)
        omd.notify('problem', { where: `offering ${entry.name}`, message: error.message })
      }
    }
    return gone.length + added.length > 0
  }

  const errorImages = new Map()
  const imageBlock = (attachment) => ({ type: 'image', attachment })
  const registerTool = (agent, definition) => agent.ctx.tools.register({
    ...definition,
    output: {
      schema: { type: 'object', additionalProperties: true },
      render: (_arguments, { text, images = [] }) =>
        [{ type: 'text', text }, ...images.map(imageBlock)],
    },
    async execute(args, exec) {
      const params = { ...omd.where(agent), name: definition.name, arguments: args, call: exec.callId }
      const result = await omd.call('tool.run', params, exec.signal).finally(somethingChanged)
      const value = { text: result.text, data: result.data, images: [] }
      for (const { media_type: mediaType, base64 } of result.images) {
        try {
          value.images.push(await ctx.get('attachments').saveImage({ mediaType, data: Buffer.from(base64, 'base64') }))
        } catch (error) {
          value.text += `\n[An image was left out: ${error.message}]`
        }
      }
      if (!result.is_error) return value
      errorImages.set(exec.callId, value.images)
      ctx.emit('omd/tool-failed', exec.callId, { causes: result.causes, path: result.path })
      throw new Error(value.text)
    },
    // A thrown error carries only text.
    finalizeContent(exec, { content }) {
      const images = errorImages.get(exec.callId)
      errorImages.delete(exec.callId)
      return images?.length ? [...content, ...images.map(imageBlock)] : undefined
    },
  })

  function registerCommand(agent, { name, description, hint }) {
    if (ctx.commands.find(agent, name)) return undefined // the harness's own names win
    return agent.ctx.get('commands').register({
      name, description, ...(hint && { input: { hint } }),
      async handler({ rawInput, signal }) {
        await open(agent)
        const reply = await omd.call('command.run', { ...omd.where(agent), name, text: rawInput }, signal)
        somethingChanged()
        await sync(agent)
        if (reply.prompt) agent.followup({ ...message(reply.prompt), source: { kind: 'user' } })
        return { kind: reply.is_error ? 'error' : 'success', ...(reply.text && { text: reply.text }) }
      },
    })
  }

  ctx.on('agent/created', async ({ agent }) => { await sync(agent) })
  function close(agent) {
    if (opened.delete(agent)) omd.call('session.close', { session: agent.id }).catch(() => {})
  }
  ctx.on('agent/disposed', ({ agent }) => close(agent))

  // An archived chat keeps its agent, and so would keep its servers. Its next turn opens it again.
  ctx.on('domain/changed', ({ domain, value }) => {
    for (const id of (domain === 'workspace' && value?.archivedSessionIds) || []) {
      const agent = ctx.agents.get(id)
      opened.get(agent)?.then((state) => {
        kept.set(agent, { ...state, changes: undefined })
        close(agent)
      }, () => {})
    }
  })

  // A step's tools are fixed before agent/pre-step, so changes have to be picked up here.
  ctx.on('system-prompt/assemble', async (_assembly, context, next) => {
    const { agent } = context
    if (!agent || reassembling.has(context) || !await sync(agent)) return next()
    reassembling.add(context)
    return ctx.systemPrompt.assemble(context)
  }, { prepend: true })

  ctx.on('agent/pre-step', async ({ agent, messages, turn, step, signal }, next) => {
    const prompts = messages.filter((m) => m.source.kind === 'user').map((m) => textOf(m.content))
    const asked = omd.call('step', { ...omd.where(agent), turn, step, prompts }, signal)
    const [reply, decision] = await Promise.all([asked, next()])
    if (decision.kind !== 'enter') return decision
    // The page calls a rejected turn "Completed". This is the one error that keeps its code.
    if (reply.failure) throw new LlmError(reply.failure, 'PROMPT_REFUSED')
    if (reply.refused) return { kind: 'reject' }
    return reply.texts.length ? { ...decision, messages: [...decision.messages, ...reply.texts.map(message)] } : decision
  })

  guardCalls(ctx, omd, open)
  return sync
}
