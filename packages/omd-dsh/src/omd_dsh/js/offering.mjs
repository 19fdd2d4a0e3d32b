// Keeps tools and skills out of a request until they matter. _offering.py and _skill_list.py say which.
import { textOf } from './messages.mjs'

export async function offerOnDemand(ctx, omd, sync) {
  const rules = await omd.call('offering.rules', {})
  withholdTools(ctx, omd, rules)
  shortenSkillList(ctx, omd, rules)

  // The harness knows only those of OMD's tools that have been offered.
  ctx.on('tools/pre-execute', async ({ agent, name }, next) => {
    const unknown = agent && !ctx.tools.get(name, agent)
    if (unknown && await omd.call('offering.offer', { session: agent.id, name })) await sync(agent)
    return next()
  }, { prepend: true })
}

// A withheld tool stays registered, so a call to it runs, past the same guards.
function withholdTools(ctx, omd, { finders, lead, groups }) {
  const states = new WeakMap()
  function stateOf(agent) {
    if (!states.has(agent)) {
      // A resumed or forked session keeps what its last request had.
      const sent = agent.session.requestHeader()?.tools ?? []
      states.set(agent, { waiting: groups.filter((group) => !isIn(sent, group)) })
    }
    return states.get(agent)
  }
  function offer(agent, matters) {
    const state = stateOf(agent)
    state.waiting = state.waiting.filter((group) => !matters(group))
  }
  omd.handle('withheld', ({ session }) => states.get(ctx.agents.get(session))?.withheld ?? [])

  ctx.on('agent/inbox/claimed', ({ agent, message }) => {
    const text = textOf(message.content)
    offer(agent, (group) => group.message && new RegExp(group.message, 'i').test(text))
  })
  ctx.on('tools/result', ({ agent, name }, { value, content }) => {
    const found = finders.includes(name) ? textOf(content) : ''
    if (agent) offer(agent, ({ tools, result }) => value?.[result] || tools.some((tool) => tool === name || found.includes(`"tool:${tool}"`)))
  })

  ctx.on('system-prompt/assemble', async (_assembly, { agent }, next) => {
    const assembly = await next()
    const finder = assembly.tools.find(({ name }) => finders.includes(name))
    if (!agent || !finder) return assembly
    offer(agent, ({ mode }) => assembly.sections.some(({ name, text }) => name === mode && text))
    const state = stateOf(agent), present = groups.filter((group) => isIn(assembly.tools, group))
    state.withheld = state.waiting.flatMap(({ tools }) => tools)

    // The system prompt is the same before and after, or the provider's cache would be lost.
    const lines = present.filter(({ line }) => line).map(({ line }) => `\n- ${line}`).join('')
    const list = { name: 'omd:withheld', text: lines && lead.replace('{finder}', finder.name) + lines, interpolate: false }
    const groupOf = (section) => present.find(({ sections }) => sections.includes(section.name))
    const due = assembly.sections.filter((section) => groupOf(section) && !state.waiting.includes(groupOf(section)))
    return {
      ...assembly,
      tools: assembly.tools.filter(({ name }) => !state.withheld.includes(name)),
      sections: [...assembly.sections.filter((section) => !groupOf(section)), list],
      contexts: [...assembly.contexts, ...due],
    }
  })
}

const isIn = (schemas, group) => schemas.some(({ name }) => group.tools.includes(name))

// Only the text changes. The harness compares `source.entries` to tell when to list the skills again.
function shortenSkillList(ctx, omd, { finders }) {
  ctx.on('agent/pre-step', async ({ agent, signal }, next) => {
    const decision = await next()
    const catalog = decision.messages?.find(({ source }) => source.kind === 'skill-catalog')
    const finder = catalog && finders.find((tool) => ctx.tools.get(tool, agent))
    if (!finder) return decision
    const text = textOf(catalog.content).split('\n'), { entries } = catalog.source
    const first = text.indexOf('<available_skills>') + 1
    const lines = Object.fromEntries(entries.map(({ name }, index) => [name, text[first + index]]))
    text.splice(first, entries.length, ...await omd.call('skills.shorten', { session: agent.id, finder, lines }, signal))
    const shortened = { ...catalog, content: [{ type: 'text', text: text.join('\n') }] }
    return { ...decision, messages: decision.messages.map((each) => each === catalog ? shortened : each) }
  }, { prepend: true })
}
