// Serves the skills that Python allows, in place of the harness's own reading of project folders.
import { existsSync, realpathSync } from 'node:fs'
import { renderSkillContent } from '@deepseek-ai/dsh-skill'
import { FileSystemSkillProvider } from '@deepseek-ai/dsh-skill-filesystem'
import { wrap } from './wrap.mjs'
import { message, textOf } from './messages.mjs'

// For each lookup in flight, the names that Python serves.
const served = new WeakMap()
// By source, the path of a skill that Python serves. Reading and watching its folder again is slow.
const examples = new Map()
const isServed = ({ source, path }) => source.startsWith('user-') && examples.get(source)?.startsWith(`${path}/`)
const real = ({ path }) => existsSync(path) ? realpathSync.native(path) : path

// Web presets carry their own copies of this provider, which no patch row can reach.
const provider = FileSystemSkillProvider.prototype
wrap(provider, 'roots', async (roots, cwd) => {
  const all = await roots(cwd), project = all.find(({ source }) => source === 'project-agents')
  // Started in the home folder, ~/.agents/skills is the project's, and waits for review.
  const isProjects = (root) => root.projectRoot !== undefined || (root.source === 'user-agents' && project && real(root) === real(project))
  return all.filter((root) => !isProjects(root) && !isServed(root))
})
wrap(provider, 'list', async (list, options) => {
  const found = await list(options)
  const candidates = (found.candidates ?? found).filter(({ name }) => !served.get(options)?.has(name))
  return { candidates, complete: found.complete ?? true }
})

// Returns a function that makes the harness list the skills again.
export function serveSkills(ctx, omd) {
  let invalidate
  const titles = new Map() // Each skill's own name, by the slug that the harness requires.
  const lookup = ({ scope, cwd }) => ({ session: scope?.id, folder: cwd })
  ctx.skills.registerProvider((control) => {
    invalidate = control.invalidate
    return {
      name: 'omd',
      async list(options) {
        const skills = await omd.call('skills.list', lookup(options))
        served.set(options, new Set(skills.map(({ name }) => name)))
        for (const { name, title, source, path } of skills) {
          titles.set(name, title)
          examples.set(source, path)
        }
        return skills
      },
      get: async ({ name }, options) => await omd.call('skills.get', { ...lookup(options), name }) ?? undefined,
    }
  })

  // The web menu shows and inserts whatever name it is given, if that is one word.
  const ownName = (skill) => {
    const title = titles.get(skill.name)
    if (!title || /\s/.test(title) || !skill.description.startsWith(`${title}: `)) return skill
    return { ...skill, name: title, description: skill.description.slice(title.length + 2) }
  }
  ctx.inject(['sessionSkillCatalog'], (web) => {
    web.effect(() => wrap(Object.getPrototypeOf(web.sessionSkillCatalog), 'list', async (list, ...args) => (
      { skills: (await list(...args)).skills.map(ownName) }
    )))
  })

  // The harness's tool refuses every name but a slug, and takes no arguments.
  ctx.on('tools/execute', async (exec, next) => {
    if (exec.name !== 'skill' || !exec.agent || typeof exec.arguments?.name !== 'string') return next()
    const params = { ...omd.where(exec.agent), arguments: exec.arguments }
    const value = await omd.call('skills.load', params, exec.signal)
    return value ? { isError: false, value } : next()
  })

  const withOwnNames = (catalog) => {
    const text = textOf(catalog.content).replace(/^- `([a-z0-9-]+)`: (.*)$/gm, (line, slug, rest) => {
      const title = titles.get(slug)
      return title && rest.startsWith(`${title}: `) ? `- \`${title}\`${rest.slice(title.length)}` : line
    })
    return { ...catalog, content: [{ type: 'text', text }] }
  }
  const invocation = (skill) => skill.failed ? message(skill.content) : {
    ...message(renderSkillContent(skill)),
    source: { kind: 'skill-invocation', name: skill.name, form: 'instructions' },
  }

  // Outermost, to see the catalogue and the invoked skills that the harness adds.
  ctx.on('agent/pre-step', async ({ agent, messages, signal }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const typed = messages.filter(({ source }) => source.kind === 'user')
    const prompts = typed.map(({ content }) => textOf(content)).filter((text) => /(^|\s)\/\S/.test(text))
    const invoked = prompts.length ? await omd.call('skills.invoke', { ...omd.where(agent), prompts }, signal) : []
    const kept = decision.messages
      .filter(({ source }) => source.kind !== 'skill-invocation' || !invoked.some(({ name }) => name === source.name))
      .map((each) => each.source.kind === 'skill-catalog' ? withOwnNames(each) : each)
    return { ...decision, messages: [...kept, ...invoked.map(invocation)] }
  }, { prepend: true })
  return invalidate
}
