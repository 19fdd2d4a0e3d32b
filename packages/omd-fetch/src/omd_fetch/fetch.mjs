// Puts OMD's fetch behind the harness's web_fetch. Every decision is made in Python.
export const name = 'omd-fetch'
export const inject = ['omd', 'web', 'tools', 'agents']

const PROVIDER = 'omd-safe'
const TOOL = 'web_fetch'

export async function apply(ctx) {
  const read = async (args, signal) => {
    const result = await ctx.omd.call('fetch.read', args, signal)
    if (result.error) throw new Error(result.error)
    return result
  }
  ctx.web.registerFetchProvider({
    id: PROVIDER,
    available: () => true,
    fetch: ({ url }, signal) => read({ url }, signal),
  })

  // A provider is told only the URL, and no patch reaches the tools of a web preset. So each
  // agent that inherits the stock tool gets a copy with OMD's arguments and the stock rendering.
  const definition = await ctx.omd.call('fetch.definition', {})
  const undo = new WeakMap()
  const adopt = (agent) => {
    undo.get(agent)?.()
    undo.delete(agent)
    const stock = ctx.tools.get(TOOL, agent)
    if (!stock) return
    if (!definition) {
      undo.set(agent, agent.ctx.tools.restrict({ deny: [TOOL] }))
    } else if ((ctx.web.config.fetchProvider.get() ?? PROVIDER) === PROVIDER) {
      const execute = (args, exec) => read({ ...args, session: exec.agent?.id }, exec.signal)
      const tool = { ...stock, ...definition, timeoutMs: undefined, execute }
      undo.set(agent, agent.ctx.tools.register(tool))
    }
  }
  ctx.on('agent/created', ({ agent }) => adopt(agent))
  ctx.on('agent-preset/selected', (id) => {
    const agent = ctx.agents.get(id)
    if (agent) adopt(agent)
  })
}
