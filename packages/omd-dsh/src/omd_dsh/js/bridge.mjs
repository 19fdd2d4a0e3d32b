// Joins the harness to OMD's Python process. It carries messages and holds no policy.
import './keyless.mjs'
import './lock-addon.mjs'
import { askDoorRules, firstRules } from './door.mjs'
import { checkVisitors } from './visitors.mjs'
import { connect } from './rpc.mjs'
import { forwardEvents } from './events.mjs'
import { offerHostMethods } from './host.mjs'
import { offerOnDemand } from './offering.mjs'
import { serveSkills } from './skills.mjs'
import { trackSessions } from './sessions.mjs'
import { servePages } from './pages.mjs'
import { openProject } from './project.mjs'
import { refuseToStart } from './wrap.mjs'

export const name = 'omd-bridge'
export const inject = ['tools', 'agents', 'commands', 'systemPrompt', 'skills', 'llm',
  'userQuestions', 'sandboxPolicy', 'workingDirectory']

export async function apply(ctx, config) {
  const rpc = connect(() => {
    process.stderr.write('omd: the Python process has died, so the harness stops. See `omd doctor`.\n')
    ctx.get('appExit')?.(1)
  })
  if (!globalThis.omdFilteredDotenv) refuseToStart("This harness reads the workspace's .env in a way that OMD cannot filter.")
  const hello = await rpc.call('hello', { profile: config.profile }).catch(({ message }) => refuseToStart(message))
  const omd = {
    call: rpc.call,
    notify: rpc.notify,
    handle: rpc.handle,
    // Tool calls in flight, by call id.
    running: new Map(),
    where: (agent) => agent && {
      session: agent.id,
      cwd: ctx.workingDirectory.get(agent.session),
      mode: ctx.sandboxPolicy.resolve({ session: agent.session }).mode,
    },
  }
  if (!firstRules) await askDoorRules(omd).catch(({ message }) => refuseToStart(message))
  ctx.on('agent/created', async ({ agent }) => { await askDoorRules(omd, agent.session.header.cwd) }, { prepend: true })
  for (const [index, { name, text }] of hello.prompt.entries()) {
    ctx.systemPrompt.section({ name: `omd:${name}`, order: 9500 + index, text, interpolate: false })
  }
  const invalidateSkills = serveSkills(ctx, omd)
  await offerOnDemand(ctx, omd, trackSessions(ctx, omd, invalidateSkills))
  forwardEvents(ctx, omd)
  offerHostMethods(ctx, omd, config)
  servePages(ctx, omd, hello)
  const opening = config.profile === 'web' && hello.workspace && openProject(ctx, hello.workspace)
  Promise.resolve(opening).then(() => checkVisitors(omd))
  // A reload of the configuration applies this plugin again, on the same connection.
  ctx.root.effect(() => () => rpc.close())
  ctx.provide('omd', omd) // agent-loop injects this, so no agent runs without the bridge
}
